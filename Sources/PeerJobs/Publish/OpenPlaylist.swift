import Basics
import MediaIO
import PeerTracks
import Synchronization

/// Open sources, and the streams that they play into: one for each way in which its users want them encoded.
final class OpenPlaylist: Sendable {
  struct Shape: Sendable, Equatable {
    var encoding: Encoding
    var kinds: Set<MediaKind>
    var videoCodecs: [MediaCodec]
    var muted: Set<MediaKind>
    var kurento: KurentoProfile?
  }

  private struct User {
    var shape: Shape?
    var stream: LocalStream?
    var isPlaying = false
  }

  private struct State {
    var users: [Int: User] = [:]
    var lastID = 0
    var player: Player?
    /// Each stream once, and whether it has to be encoded even where the source could be copied.
    var outlets: [(stream: LocalStream, encodes: Bool)] = []
    var pictureWaiters: [Int: Promise<VideoFrame>] = [:]
  }

  let programme: Programme
  let isShared: Bool
  /// Settles when the sources end or fail.
  let finished = Promise<Void>()
  private let kinds: Set<MediaKind>
  private let loops: Bool
  private let state = Mutex(State())

  init(_ playlist: Playlist, kinds: Set<MediaKind>?, isShared: Bool) async throws {
    programme = try await Programme(playlist.sources, soundFrom: playlist.audioFrom, options: playlist.options)
    if playlist.loops && !programme.canLoop {
      Log.warning("A pipe can be read only once, so \(option("loop", swift: "PublishJob.loops")) does nothing.")
    }
    self.kinds = isShared ? programme.kinds.union(kinds ?? []) : kinds ?? programme.kinds
    (loops, self.isShared) = (playlist.loops, isShared)
  }

  var status: Player.Status? { state.withLock { $0.player }?.status }

  func addUser() -> Int {
    state.withLock { state in
      state.lastID += 1
      state.users[state.lastID] = User()
      return state.lastID
    }
  }

  func removeUser(_ id: Int) {
    change { ($0.users[id], $0.pictureWaiters[id]) = (nil, nil) }
  }

  func stream(_ shape: Shape, for id: Int) -> LocalStream {
    change { state in
      let stream = state.users.values.first { $0.shape == shape }?.stream ?? Self.makeStream(shape)
      state.users[id]?.shape = shape
      state.users[id]?.stream = stream
      return stream
    }
  }

  /// The sources start with the first user that plays, and pause while none does. `limit` counts from that start.
  func setPlaying(_ isPlaying: Bool, for id: Int, limit: Duration? = nil) {
    change { state in
      state.users[id]?.isPlaying = isPlaying
      guard isPlaying, state.player == nil, finished.result == nil else { return }
      let player = Player(programme, into: self, kinds: kinds, loops: loops, limit: isShared ? nil : limit)
      state.player = player
      Task { [finished] in finished.settle(await Result { try await player.finished.value }) }
    }
  }

  func nextPicture() async throws -> VideoFrame {
    guard kinds.contains(.video) else { throw SnapshotError.noVideo }
    guard isShared || status != nil else { throw SnapshotError.notPlaying }
    let (id, picture) = (addUser(), Promise<VideoFrame>())
    defer { removeUser(id) }
    state.withLock { $0.pictureWaiters[id] = picture }
    setPlaying(true, for: id)
    return try await picture.value
  }

  func stop() {
    finished.succeed(())
    if let player = state.withLock({ $0.player }) { player.stop() } else { programme.stop() }
  }

  private static func makeStream(_ shape: Shape) -> LocalStream {
    let stream = LocalStream(
      kinds: shape.kinds, videoCodecs: shape.videoCodecs, configuration: shape.encoding.configuration)
    for kind in shape.muted { stream.setMuted(true, kind) }
    if let profile = shape.kurento { stream.follow(profile) }
    return stream
  }

  private func change<Result: Sendable>(_ body: (inout State) -> Result) -> Result {
    state.withLock { state in
      let result = body(&state)
      state.outlets = state.users.values.reduce(into: []) { outlets, user in
        guard let stream = user.stream, !outlets.contains(where: { $0.stream === stream }) else { return }
        outlets.append((stream, user.shape?.encoding.videoBitrate != nil))
      }
      state.player?.setPaused(!state.users.values.contains(where: \.isPlaying))
      return result
    }
  }
}

extension OpenPlaylist: MediaOutlet {
  var videoLimit: Int? { state.withLock { $0.outlets }.lazy.compactMap(\.stream.videoLimit).min() }

  func pictureNeed(whenOffered codec: MediaCodec) -> PictureNeed {
    let (outlets, isAwaited) = state.withLock { ($0.outlets, !$0.pictureWaiters.isEmpty) }
    return isAwaited
      ? .always : outlets.lazy.map { $0.encodes ? .always : $0.stream.pictureNeed(whenOffered: codec) }.max() ?? .none
  }

  func send(_ sample: VideoSample) {
    let (outlets, waiters) = state.withLock { ($0.outlets, $0.pictureWaiters) }
    if let picture = sample.picture { for waiter in waiters.values { waiter.succeed(picture) } }
    var decoded = sample
    if sample.picture != nil { decoded.original = nil }
    for outlet in outlets { outlet.stream.send(outlet.encodes ? decoded : sample) }
  }

  func send(_ sound: AudioFrame) {
    for outlet in state.withLock({ $0.outlets }) { outlet.stream.send(sound) }
  }

  func send(opus packet: EncodedFrame) {
    for outlet in state.withLock({ $0.outlets }) { outlet.stream.send(opus: packet) }
  }
}
