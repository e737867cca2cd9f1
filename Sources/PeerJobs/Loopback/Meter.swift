import Basics
import Glibc
import PeerTracks
import Synchronization

/// Marks media on its way out, and compares what comes back with what was sent.
final class Meter: MediaOutlet {
  struct Readings {
    var firstFrame: Instant?
    var size: VideoSize?
    var framesDecoded = 0
    /// Those of the first second that have not come back.
    var framesLostAtStart = 0
    var framesUnreadable = 0
    var framesOutOfOrder = 0
    var delays = Samples()
    var psnr = Samples()
    var longestFreeze = Duration.zero
    var audioSent = Duration.zero
    var audioBack = AudioFlow()
    var beepsSent = 0
    var beepsHeard = 0
    /// How much later than its capture the receiver's clock places each track.
    var shifts: [MediaKind: Samples] = [:]
  }

  private struct State {
    var readings = Readings()
    var nextNumber = 0
    var lastDecoded: Int?
    /// Older frames are let go, and then count as decoded without a PSNR.
    var frames = Queue<(number: Int, frame: VideoFrame)>()
    var captureTimes: [Int: Instant] = [:]
    var marker = AudioMarker()
    var finder = AudioMarkFinder()
    /// Those that have not been heard yet.
    var beeps: [Instant] = []
    var lastVideo: Instant?
    var lastShift: Duration?
    var start: Instant?

    func isAtStart(_ captureTime: Instant) -> Bool { captureTime - (start ?? captureTime) < Meter.startAllowance }
  }

  private static let maxKeptFrames = 60
  private static let maxAwaitedBeeps = 16
  /// Just after a stream's start, Kurento drops video until a key frame has answered its request.
  private static let startAllowance = Duration.seconds(1)

  private let stream: LocalStream
  private let state = Mutex(State())

  init(feeding stream: LocalStream) { self.stream = stream }

  var readings: Readings { state.withLock { $0.readings } }

  /// Whether the last frame and all but the last packets of audio are back.
  var isComplete: Bool {
    state.withLock { state in
      let missingAudio = state.readings.audioSent - state.readings.audioBack.duration
      return state.frames.isEmpty && missingAudio < .milliseconds(40)
    }
  }

  func decodingNeed(whenOffered codec: MediaCodec) -> DecodingNeed { .always }
  func send(encodedAudio packet: EncodedFrame) { stream.send(encodedAudio: packet) }

  func send(_ sample: VideoSample) {
    guard let frame = sample.picture else { return }
    let marked = state.withLock { state in
      let number = state.nextNumber
      let marked = VideoMark.draw(state.nextNumber, on: frame)
      state.nextNumber = (number + 1) % (1 << VideoMark.bits)
      state.captureTimes[number] = marked.captureTime
      state.start = state.start ?? marked.captureTime
      if state.isAtStart(marked.captureTime) { state.readings.framesLostAtStart += 1 }
      state.frames.append((number, marked))
      if state.frames.count > Self.maxKeptFrames { state.frames.popFirst() }
      return marked
    }
    stream.send(VideoSample(picture: marked, frameRate: sample.frameRate))
  }

  func send(_ audio: AudioFrame) {
    var audio = audio
    state.withLock { state in
      state.readings.audioSent += audio.duration
      guard let onset = state.marker.mark(&audio) else { return }
      state.beeps = state.beeps.suffix(Self.maxAwaitedBeeps - 1) + [onset]
      state.readings.beepsSent += 1
    }
    stream.send(audio)
  }

  func receive(_ frame: DecodedFrame) {
    switch frame {
    case .video(let frame): receive(frame, at: .now)
    case .audio(let audio): receive(audio, at: .now)
    }
  }

  private func receive(_ frame: VideoFrame, at now: Instant) {
    let original = state.withLock { state -> VideoFrame? in
      state.readings.firstFrame = state.readings.firstFrame ?? now
      state.readings.size = frame.size
      state.readings.longestFreeze = max(state.readings.longestFreeze, now - (state.lastVideo ?? now))
      state.lastVideo = now
      guard let number = VideoMark.read(from: frame) else {
        state.readings.framesUnreadable += 1
        return nil
      }
      guard let captured = state.captureTimes.removeValue(forKey: number) else { return nil }  // A repeat.
      if let last = state.lastDecoded, (number - last) & (1 << (VideoMark.bits - 1)) != 0 {
        state.readings.framesOutOfOrder += 1
      }
      if state.isAtStart(captured) { state.readings.framesLostAtStart -= 1 }
      state.lastDecoded = number
      state.readings.framesDecoded += 1
      state.readings.delays.add((now - captured).inMilliseconds)
      state.lastShift = frame.captureTime - captured
      state.readings.shifts[.video, default: Samples()].add((frame.captureTime - captured).inMilliseconds)
      while let first = state.frames.first, first.frame.captureTime < captured { state.frames.popFirst() }
      return state.frames.first?.number == number ? state.frames.popFirst()?.frame : nil
    }
    guard let original else { return }
    let quality = psnr(of: frame, against: original)
    state.withLock { $0.readings.psnr.add(quality) }
  }

  private func receive(_ audio: AudioFrame, at now: Instant) {
    state.withLock { state in
      state.readings.audioBack.add(audio.duration, at: now)
      for onset in state.finder.onsets(in: audio) {
        // Beeps are all alike, and on a long path several are under way. This is the one that went with the frames,
        // or without frames the oldest.
        let expected = state.lastShift.map { onset - $0 } ?? .zero
        guard let sent = state.beeps.min(by: { ($0 - expected).magnitude < ($1 - expected).magnitude }) else {
          continue
        }
        state.beeps.removeAll { $0 <= sent }
        state.readings.beepsHeard += 1
        state.readings.shifts[.audio, default: Samples()].add((onset - sent).inMilliseconds)
      }
    }
  }
}

/// The peak signal-to-noise ratio of the luma, in dB, at most 100. A frame of another size is matched by position.
package func psnr(of frame: VideoFrame, against original: VideoFrame) -> Double {
  let size = frame.size
  let reference = original.size
  var error = 0
  frame.withPlanes { decoded in
    original.withPlanes { source in
      for row in 0..<size.height {
        let left = decoded.y + row * size.width
        let right = source.y + (2 * row + 1) * reference.height / (2 * size.height) * reference.width
        for column in 0..<size.width {
          let match = size.width == reference.width ? column : (2 * column + 1) * reference.width / (2 * size.width)
          let difference = Int(left[column]) &- Int(right[match])
          error &+= difference &* difference
        }
      }
    }
  }
  return min(100, 10 * log10(255 * 255 * Double(size.area) / Double(error)))
}
