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
    var soundSent = Duration.zero
    var soundBack = SoundFlow()
    var beepsSent = 0
    var beepsHeard = 0
    /// How much later than its capture the receiver's clock places each track.
    var shifts: [MediaKind: Samples] = [:]
  }

  private struct State {
    var readings = Readings()
    var nextNumber = 0
    var lastDecoded: Int?
    /// Older pictures are let go, and then count as decoded without a PSNR.
    var pictures = Queue<(number: Int, picture: VideoFrame)>()
    var captureTimes: [Int: Instant] = [:]
    var marker = SoundMarker()
    var finder = SoundMarkFinder()
    /// Those that have not been heard yet.
    var beeps: [Instant] = []
    var lastPicture: Instant?
    var lastShift: Duration?
    var start: Instant?

    func isAtStart(_ captureTime: Instant) -> Bool { captureTime - (start ?? captureTime) < Meter.startAllowance }
  }

  private static let maxKeptPictures = 60
  private static let maxAwaitedBeeps = 16
  /// Just after a stream's start, Kurento drops video until a key frame has answered its request.
  private static let startAllowance = Duration.seconds(1)

  private let stream: LocalStream
  private let state = Mutex(State())

  init(feeding stream: LocalStream) { self.stream = stream }

  var readings: Readings { state.withLock { $0.readings } }

  /// Whether the last picture and all but the last packets of sound are back.
  var isComplete: Bool {
    state.withLock { state in
      let missingSound = state.readings.soundSent - state.readings.soundBack.duration
      return state.pictures.isEmpty && missingSound < .milliseconds(40)
    }
  }

  func pictureNeed(whenOffered codec: MediaCodec) -> PictureNeed { .always }
  func send(opus packet: EncodedFrame) { stream.send(opus: packet) }

  func send(_ sample: VideoSample) {
    guard let picture = sample.picture else { return }
    let marked = state.withLock { state in
      let (number, marked) = (state.nextNumber, PictureMark.draw(state.nextNumber, on: picture))
      state.nextNumber = (number + 1) % (1 << PictureMark.bits)
      state.captureTimes[number] = marked.captureTime
      state.start = state.start ?? marked.captureTime
      if state.isAtStart(marked.captureTime) { state.readings.framesLostAtStart += 1 }
      state.pictures.append((number, marked))
      if state.pictures.count > Self.maxKeptPictures { state.pictures.popFirst() }
      return marked
    }
    stream.send(VideoSample(picture: marked, frameRate: sample.frameRate))
  }

  func send(_ sound: AudioFrame) {
    var sound = sound
    state.withLock { state in
      state.readings.soundSent += sound.duration
      guard let onset = state.marker.mark(&sound) else { return }
      state.beeps = state.beeps.suffix(Self.maxAwaitedBeeps - 1) + [onset]
      state.readings.beepsSent += 1
    }
    stream.send(sound)
  }

  func receive(_ frame: DecodedFrame) {
    switch frame {
    case .video(let picture): receive(picture, at: .now)
    case .audio(let sound): receive(sound, at: .now)
    }
  }

  private func receive(_ picture: VideoFrame, at now: Instant) {
    let original = state.withLock { state -> VideoFrame? in
      (state.readings.firstFrame, state.readings.size) = (state.readings.firstFrame ?? now, picture.size)
      (state.readings.longestFreeze, state.lastPicture) = (
        max(state.readings.longestFreeze, now - (state.lastPicture ?? now)), now
      )
      guard let number = PictureMark.read(from: picture) else {
        state.readings.framesUnreadable += 1
        return nil
      }
      guard let captured = state.captureTimes.removeValue(forKey: number) else { return nil }  // A repeat.
      if let last = state.lastDecoded, (number - last) & (1 << (PictureMark.bits - 1)) != 0 {
        state.readings.framesOutOfOrder += 1
      }
      if state.isAtStart(captured) { state.readings.framesLostAtStart -= 1 }
      state.lastDecoded = number
      state.readings.framesDecoded += 1
      state.readings.delays.add((now - captured).inMilliseconds)
      state.lastShift = picture.captureTime - captured
      state.readings.shifts[.video, default: Samples()].add((picture.captureTime - captured).inMilliseconds)
      while let first = state.pictures.first, first.picture.captureTime < captured { state.pictures.popFirst() }
      return state.pictures.first?.number == number ? state.pictures.popFirst()?.picture : nil
    }
    guard let original else { return }
    let quality = psnr(of: picture, against: original)
    state.withLock { $0.readings.psnr.add(quality) }
  }

  private func receive(_ sound: AudioFrame, at now: Instant) {
    state.withLock { state in
      state.readings.soundBack.add(sound.duration, at: now)
      for onset in state.finder.onsets(in: sound) {
        // Beeps are all alike, and on a long path several are under way. This is the one that went with the pictures,
        // or without pictures the oldest.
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

/// The peak signal-to-noise ratio of the luma, in dB, at most 100. A picture of another size is matched by position.
package func psnr(of picture: VideoFrame, against original: VideoFrame) -> Double {
  let (size, reference) = (picture.size, original.size)
  var error = 0
  picture.withPlanes { decoded in
    original.withPlanes { source in
      for row in 0..<size.height {
        let (left, right) = (
          decoded.y + row * size.width,
          source.y + (2 * row + 1) * reference.height / (2 * size.height) * reference.width
        )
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
