import Basics
import MediaIO
import PeerTracks
import RoomSignaling
import Synchronization

/// The one source and encode that every publisher sends, marked for the subscribers that verify.
final class LoadMedia: MediaOutlet, PublishedMedia {
  private struct State {
    var player: Player?
    var isStopped = false
    var marker = AudioMarker()
    var count = 0
    var captureTimes: [Int: Instant] = [:]
    var references = Queue<VideoFrame>()
  }

  /// One frame in this many is kept, to compare with what is decoded.
  private static let referenceInterval = 16
  private static let maxReferences = 8

  let stream: LocalStream
  let isMarked: Bool
  /// Nil without video.
  let ledger: FrameLedger?
  /// Settles when a source that cannot loop ends, or any fails.
  let finished = Promise<Void>()
  private let openSources: OpenSources
  private let alwaysCopies: Bool
  private let state = Mutex(State())

  init(_ job: LoadJob) async throws {
    let openSources = try await OpenSources(
      [job.source], audioFrom: job.microphone, options: job.encoding.sourceOptions)
    do {
      if let absence = openSources.absences.first { throw absence }
      stream = try job.encoding.makeStream(for: openSources)
    } catch {
      await openSources.close()
      throw error
    }
    self.openSources = openSources
    isMarked = job.drawsMarks
    alwaysCopies = job.encoding.copy == .always
    ledger = openSources.kinds.contains(.video) ? FrameLedger() : nil
  }

  var kinds: Set<MediaKind> { openSources.kinds }

  var trackSources: [MediaKind: any TrackSource] {
    var sources = stream.sources
    if let ledger { sources[.video] = sources[.video].map { LedgeredSource(source: $0, ledger: ledger) } }
    return sources
  }

  func suit(_ profile: KurentoProfile) {
    if !alwaysCopies { stream.follow(profile) }
  }

  /// Starts the source, unless that has been done.
  func play() {
    state.withLock { state in
      guard state.player == nil, !state.isStopped else { return }
      let player = Player(openSources, into: self, kinds: kinds, loops: true, limit: nil)
      state.player = player
      Task { finished.settle(await Result { try await player.finished.value(unless: [stream.failure]) }) }
    }
  }

  func close() async {
    let player = state.withLock { state in
      state.isStopped = true
      return state.player.take()
    }
    player?.stop()
    await openSources.close()
  }

  /// When the frame with this mark was captured, and the frame itself if it was kept.
  func original(marked number: Int) -> (captureTime: Instant, frame: VideoFrame?)? {
    state.withLock { state in
      let kept = state.references
      return state.captureTimes[number].map { time in
        (time, (0..<kept.count).first { kept[$0].captureTime == time }.map { kept[$0] })
      }
    }
  }

  func decodingNeed(whenOffered codec: MediaCodec) -> DecodingNeed {
    isMarked ? .always : stream.decodingNeed(whenOffered: codec)
  }

  func send(encodedAudio packet: EncodedFrame) { stream.send(encodedAudio: packet) }

  func send(_ sample: VideoSample) {
    guard isMarked, let frame = sample.picture else { return stream.send(sample) }
    let number = state.withLock { $0.count % (1 << VideoMark.bits) }
    let marked = VideoMark.draw(number, on: frame)
    state.withLock { state in
      state.captureTimes[number] = marked.captureTime
      state.count += 1
      if number.isMultiple(of: Self.referenceInterval) { state.references.append(marked) }
      if state.references.count > Self.maxReferences { state.references.popFirst() }
    }
    stream.send(VideoSample(picture: marked, frameRate: sample.frameRate))
  }

  func send(_ audio: AudioFrame) {
    var audio = audio
    if isMarked { _ = state.withLock { $0.marker.mark(&audio) } }
    stream.send(audio)
  }
}
