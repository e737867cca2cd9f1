import Basics
import PeerCore
import PeerTracks
import RoomSignaling
import Synchronization

/// The streams that are being received to be played, for any number of watchers.
final class LiveStreams: Sendable {
  struct Stream: Sendable {
    /// Rises with each arrival, so a stream that returns is a new one.
    let id: Int
    let origin: PublishedStream
    let tracks: [RemoteTrack]
  }

  /// What it returns is cancelled when the stream or the watching ends. It must not call back into `LiveStreams`.
  typealias Watcher = @Sendable (Stream) -> Subscription?

  private struct Link {
    let stream: Int
    let watcher: Int
    let subscription: Subscription
  }

  private struct State {
    var lastID = 0
    var streams: [Stream] = []
    var watchers: [Int: Watcher] = [:]
    var links: [Link] = []

    mutating func nextID() -> Int {
      lastID += 1
      return lastID
    }

    mutating func link(_ stream: Stream, to watcher: Int) {
      guard let subscription = watchers[watcher]?(stream) else { return }
      links.append(Link(stream: stream.id, watcher: watcher, subscription: subscription))
    }

    mutating func remove(_ id: Int) {
      streams.removeAll { $0.id == id }
      watchers[id] = nil
      for link in links where link.stream == id || link.watcher == id { link.subscription.cancel() }
      links.removeAll { $0.stream == id || $0.watcher == id }
    }
  }

  private let state = Mutex(State())

  /// For a `Reception` whose streams come here. The first of the codecs is asked for first.
  static func plan(for kinds: Set<MediaKind>, preferring codecs: [MediaCodec] = [], seat: Seat) -> ConnectionPlan {
    var plan = ConnectionPlan(tracks: [], receiving: kinds, configuration: Encoding.receivingAnyCodec)
    plan.network = seat.network
    plan.skipsAudioReordering = true
    plan.receivedCodecs =
      codecs.filter(plan.receivedCodecs.contains) + plan.receivedCodecs.filter { !codecs.contains($0) }
    return plan
  }

  /// The watchers get the stream before its media flows, and so miss nothing.
  @Sendable func receive(_ origin: PublishedStream, in session: any MediaSession) async throws {
    let tracks = await session.receivedTracks
    let id = state.withLock { state in
      let stream = Stream(id: state.nextID(), origin: origin, tracks: tracks)
      state.streams.append(stream)
      for watcher in state.watchers.keys { state.link(stream, to: watcher) }
      return stream.id
    }
    defer { state.withLock { $0.remove(id) } }
    try await session.connect()
    try await session.waitUntilLost()
  }

  /// Calls `watcher` for each stream that is there, and each that comes.
  func watch(_ watcher: @escaping Watcher) -> Subscription {
    let id = state.withLock { state in
      let id = state.nextID()
      state.watchers[id] = watcher
      for stream in state.streams { state.link(stream, to: id) }
      return id
    }
    return Subscription { self.state.withLock { $0.remove(id) } }
  }
}
