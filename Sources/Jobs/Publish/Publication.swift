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
    /// Media is going out, and a far end has yet to report receiving it.
    case sending
    case live
    /// A connection was lost. The source plays on.
    case reconnecting
    case ended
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

  private struct Destination {
    /// The latest, which keeps its statistics after it has ended.
    var connection: PeerConnection?
    var isUp = false
  }

  /// Lets the last packets arrive before the far end is told that the stream is over.
  private static let linger = Duration.milliseconds(300)

  private let job: PublishJob
  private var state = State.opening
  private var stream: LocalStream?
  private var player: Player?
  private var destinations: [Destination] = []
  private var next: Programme?
  private var isPaused = false
  private var mutedKinds: Set<MediaKind> = []

  public init(_ job: PublishJob) { self.job = job }

  public var status: Status {
    get async {
      var (connections, isHeard) = ([MediaStatistics](), true)
      for destination in destinations {
        guard let statistics = await destination.connection?.statistics else { continue }
        connections.append(statistics)
        isHeard = isHeard && statistics.outbound.values.contains { $0.packetsLost != nil }
      }
      let progress: State = destinations.allSatisfy(\.isUp) ? (isHeard ? .live : .sending) : .reconnecting
      return Status(
        state: state == .sending ? progress : state, source: player?.status.state ?? .playing,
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
      guard job.destinations.isEmpty else {
        return try await publish(programme, on: stream, to: job.destinations, as: job.seat)
      }
      try await job.hosting.whileServing { @Sendable server in
        await onHosting(server)
        // The network options are for the room's viewers. The way to it is inside this machine.
        var seat = Seat(room: job.seat.room, user: job.seat.user)
        (seat.trust, seat.token, seat.network.interfaces) = (
          .insecure, job.hosting.token, job.hosting.network.interfaces
        )
        try await self.publish(programme, on: stream, to: [await server.url], as: seat)
      }
    } catch {
      guard Task.isCancelled else { throw error }
    }
  }

  /// Plays once every destination is up, so that none misses the start.
  private func publish(_ programme: Programme, on stream: LocalStream, to urls: [String], as seat: Seat) async throws {
    let firstUp = urls.map { _ in Promise<Void>() }
    destinations = urls.map { _ in Destination() }
    var plan = ConnectionPlan(feeds: stream.feeds, receiving: [], configuration: job.encoding.configuration)
    plan.network = seat.network
    let keepers = urls.indices.map { [plan] index -> @Sendable () async throws -> Void in
      {
        try await self.keep(
          plan, at: urls[index], as: seat, index: index, programme: programme, firstUp: firstUp[index])
      }
    }
    let playing: @Sendable () async throws -> Void = {
      for destination in firstUp { try await destination.value }
      try await self.play(programme, on: stream)
    }
    try await race(keepers + [playing])
  }

  /// Publishes to one destination, again whenever the connection is lost.
  private nonisolated func keep(
    _ plan: ConnectionPlan, at url: String, as seat: Seat, index: Int, programme: Programme, firstUp: Promise<Void>
  ) async throws {
    try await recovering(waits: job.waits) { works in
      try await seat.whileJoined(at: url, resumes: true) { client in
        try await Link.run(plan, over: RoomEndpoint(.publisher(loopback: false), in: client)) { link in
          try await link.connected.value
          await add(link, at: index, url: url, programme: firstUp.result == nil ? programme : nil)
          works()
          firstUp.succeed(())
          do {
            try await Promise<Void>().value(unless: [link.lost])
          } catch {
            if !Task.isCancelled { await markLost(index) }
            throw error
          }
        }
      }
    }
  }

  private func markLost(_ index: Int) { destinations[index].isUp = false }

  /// `programme` is given the first time, when its tracks are explained.
  private func add(_ link: Link, at index: Int, url: String, programme: Programme?) async {
    destinations[index] = Destination(connection: link.connection, isUp: true)
    let codecs = await link.connection.sentCodecs
    Log.info("Publishing to \(withoutSecrets(url)) as \(job.seat.user.quoted) in the room \(job.seat.room.quoted).")
    for track in programme?.tracks ?? [] {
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
      try await player.finished.value(unless: [stream.failure])
    }
    try await Task.sleep(for: Self.linger)
  }
}
