import Basics
import MediaIO
import PeerCore
import RTP
import RoomServer
import RoomSignaling

/// A publish job at work.
public actor Publication {
  public enum State: String, Sendable {
    case opening, connecting
    /// Media is going out, and no far end has reported receiving it yet.
    case sending
    case live, ended
  }

  public struct Status: Sendable {
    public var state: State
    public var source: SourceState
    /// Within the source that is playing.
    public var position: Duration
    public var length: Duration?
    /// One for each destination.
    public var connections: [MediaStatistics]
    /// Pictures that the encoder had no time for.
    public var framesDropped: Int
  }

  /// Lets the last packets arrive before the far end is told that the stream is over.
  private static let linger = Duration.milliseconds(300)

  private let job: PublishJob
  private var state = State.opening
  private var stream: LocalStream?
  private var player: Player?
  private var links: [Link] = []
  private var next: Programme?
  private var isPaused = false
  private var mutedKinds: Set<MediaKind> = []

  public init(_ job: PublishJob) { self.job = job }

  public var status: Status {
    get async {
      var connections: [MediaStatistics] = []
      for link in links { connections.append(await link.connection.statistics) }
      let isHeard = connections.contains { $0.outbound.values.contains { $0.packetsLost != nil } }
      return Status(
        state: state == .sending && isHeard ? .live : state, source: player?.status.state ?? .playing,
        position: player?.status.position ?? .zero,
        length: player?.status.length, connections: connections, framesDropped: stream?.framesDropped ?? 0)
    }
  }

  /// Plays other sources on the same connections. If they cannot be opened, this throws and the old ones play on.
  ///
  /// The tracks and their codecs stay as they were negotiated.
  public func replaceSources(with sources: [Source], audioFrom: Source? = nil) async throws {
    next = try await Programme(sources, soundFrom: audioFrom, options: job.encoding.sourceOptions)
    player?.stop()
  }

  /// While paused, viewers keep the last picture. A file keeps its place.
  public func setPaused(_ isPaused: Bool) {
    self.isPaused = isPaused
    player?.setPaused(isPaused)
  }

  /// Sends silence or black in place of a track, while the source plays on.
  public func setMuted(_ isMuted: Bool, _ kind: MediaKind) {
    if isMuted { mutedKinds.insert(kind) } else { mutedKinds.remove(kind) }
    stream?.setMuted(isMuted, kind)
  }

  /// Publishes until the sources end. Cancelling the task leaves the room cleanly, and is not an error.
  ///
  /// If the job hosts the room, `onHosting` is called once that listens.
  public func run(onHosting: @Sendable (RoomServer) async -> Void = { _ in }) async throws {
    defer { state = .ended }
    do {
      let programme = try await Programme(job.sources, soundFrom: job.audioFrom, options: job.encoding.sourceOptions)
      if job.loops && !programme.canLoop { Log.warning("A pipe can be read only once, so --loop does nothing.") }
      let stream = try job.encoding.makeStream(for: programme)
      for kind in mutedKinds { stream.setMuted(true, kind) }
      (self.stream, state) = (stream, .connecting)
      guard job.destinations.isEmpty else { return try await publish(programme, on: stream, to: job.destinations[...]) }
      try await job.hosting.whileServing { @Sendable server in
        await onHosting(server)
        try await self.publish(programme, on: stream, to: [await server.url])
      }
    } catch {
      guard Task.isCancelled else { throw error }
    }
  }

  /// Connects to each destination in turn, and plays once all are up, so that none misses the start.
  private func publish(_ programme: Programme, on stream: LocalStream, to urls: ArraySlice<String>) async throws {
    guard let url = urls.first else { return try await play(programme, on: stream) }
    let plan = ConnectionPlan(feeds: stream.feeds, receiving: [], configuration: job.encoding.configuration)
    try await job.seat.whileJoined(at: url) { @Sendable client in
      try await Link.run(plan, over: RoomEndpoint(.publisher(loopback: false), in: client)) { link in
        try await link.connected.value
        await self.add(link, to: url, for: programme)
        try await self.publish(programme, on: stream, to: urls.dropFirst())
      }
    }
  }

  private func add(_ link: Link, to url: String, for programme: Programme) async {
    links.append(link)
    let codecs = await link.connection.sentCodecs
    Log.info("Publishing to \(withoutSecrets(url)) as \(job.seat.user.quoted) in the room \(job.seat.room.quoted).")
    for track in programme.tracks {
      if let codec = codecs.first(where: { $0.kind == track.kind }) {
        Log.info("  " + track.explanation(sentAs: codec))
      } else {
        Log.warning("The server refused the \(track.kind), so it is left out. Check the server's codecs.")
      }
    }
  }

  private func play(_ programme: Programme, on stream: LocalStream) async throws {
    defer { player?.stop() }
    let start = Instant.now
    (next, state) = (next ?? programme, .sending)
    while let programme = next.take() {
      let player = Player(
        programme, into: stream, kinds: Set(stream.feeds.keys), loops: job.loops,
        limit: job.duration.map { self.player == nil ? $0 : $0 - (.now - start) }, isPaused: isPaused)
      self.player = player
      try await player.finished.value(unless: [stream.failure] + links.map(\.lost))
    }
    try await Task.sleep(for: Self.linger)
  }
}
