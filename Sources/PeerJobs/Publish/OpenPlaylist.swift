import Basics
import MediaIO
import PeerTracks
import Synchronization

/// Open sources, and the streams that they play into: one for each way in which its consumers want them encoded.
final class OpenPlaylist: Sendable {
  /// Consumers that want the same variant share its encoders.
  struct Variant: Sendable, Equatable {
    var encoding: Encoding
    var kinds: Set<MediaKind>
    var videoCodecs: [MediaCodec]
    var muted: Set<MediaKind>
    var kurento: KurentoProfile?

    func makeStream() -> LocalStream {
      let stream = encoding.makeStream(kinds: kinds, videoCodecs: videoCodecs)
      for kind in muted { stream.setMuted(true, kind) }
      if let kurento { stream.follow(kurento) }
      return stream
    }
  }

  private struct Consumer {
    var variant: Variant?
    var stream: LocalStream?
    var isPlaying = false
  }

  private struct State {
    var consumers: [Int: Consumer] = [:]
    var lastID = 0
    var player: Player?
    /// Each consumer's stream, once.
    var outlets: [LocalStream] = []
    var frameWaiters: [Int: Promise<VideoFrame>] = [:]
  }

  let openSources: OpenSources
  let isShared: Bool
  /// Settles when the sources end or fail.
  let finished = Promise<Void>()
  private let kinds: Set<MediaKind>
  private let loops: Bool
  private let state = Mutex(State())

  init(_ playlist: Playlist, kinds: Set<MediaKind>?, isShared: Bool) async throws {
    openSources = try await OpenSources(playlist.sources, audioFrom: playlist.audioFrom, options: playlist.options)
    if playlist.loops && !openSources.canLoop {
      Log.warning("A pipe can be read only once, so \(option("loop", swift: "PublishJob.loops")) does nothing.")
    }
    self.kinds = isShared ? openSources.kinds.union(kinds ?? []) : kinds ?? openSources.kinds
    loops = playlist.loops
    self.isShared = isShared
  }

  var status: Player.Status? { state.withLock { $0.player }?.status }

  func interrupt() { state.withLock { $0.player }?.interrupt() }

  func addConsumer() -> Int {
    state.withLock { state in
      state.lastID += 1
      state.consumers[state.lastID] = Consumer()
      return state.lastID
    }
  }

  func removeConsumer(_ id: Int) {
    change { state in
      state.consumers[id] = nil
      state.frameWaiters[id] = nil
    }
  }

  func stream(_ variant: Variant, for id: Int) -> LocalStream {
    change { state in
      let stream = state.consumers.values.first { $0.variant == variant }?.stream ?? variant.makeStream()
      state.consumers[id]?.variant = variant
      state.consumers[id]?.stream = stream
      return stream
    }
  }

  /// The sources start with the first consumer that plays, and pause while none does. `limit` counts from that start.
  func setPlaying(_ isPlaying: Bool, for id: Int, limit: Duration? = nil) {
    change { state in
      state.consumers[id]?.isPlaying = isPlaying
      guard isPlaying, state.player == nil, finished.result == nil else { return }
      let player = Player(openSources, into: self, kinds: kinds, loops: loops, limit: isShared ? nil : limit)
      state.player = player
      Task { [finished] in finished.settle(await Result { try await player.finished.value }) }
    }
  }

  func nextFrame() async throws -> VideoFrame {
    guard kinds.contains(.video) else { throw SnapshotError.noVideo }
    guard isShared || status != nil else { throw SnapshotError.notPlaying }
    let id = addConsumer()
    let frame = Promise<VideoFrame>()
    defer { removeConsumer(id) }
    state.withLock { $0.frameWaiters[id] = frame }
    setPlaying(true, for: id)
    return try await frame.value
  }

  func stop() {
    finished.succeed(())
    if let player = state.withLock({ $0.player }) { player.stop() } else { openSources.stop() }
  }

  private func change<Result: Sendable>(_ body: (inout State) -> Result) -> Result {
    state.withLock { state in
      let result = body(&state)
      state.outlets = state.consumers.values.reduce(into: []) { outlets, consumer in
        guard let stream = consumer.stream, !outlets.contains(where: { $0 === stream }) else { return }
        outlets.append(stream)
      }
      state.player?.setPaused(!state.consumers.values.contains(where: \.isPlaying))
      return result
    }
  }
}

extension OpenPlaylist: MediaOutlet {
  var videoLimit: Int? { state.withLock { $0.outlets }.lazy.compactMap(\.videoLimit).min() }
  var mayWait: Bool { state.withLock { $0.outlets }.allSatisfy(\.mayWait) }

  func decodingNeed(whenOffered codec: MediaCodec) -> DecodingNeed {
    guard state.withLock({ $0.frameWaiters.isEmpty }) else { return .always }
    return state.withLock { $0.outlets }.lazy.map { $0.decodingNeed(whenOffered: codec) }.max() ?? .none
  }

  func send(_ sample: VideoSample) {
    if let frame = sample.picture { for waiter in state.withLock({ $0.frameWaiters }).values { waiter.succeed(frame) } }
    for outlet in state.withLock({ $0.outlets }) { outlet.send(sample) }
  }

  func send(_ audio: AudioFrame) {
    for outlet in state.withLock({ $0.outlets }) { outlet.send(audio) }
  }

  func send(encodedAudio packet: EncodedFrame) {
    for outlet in state.withLock({ $0.outlets }) { outlet.send(encodedAudio: packet) }
  }
}
