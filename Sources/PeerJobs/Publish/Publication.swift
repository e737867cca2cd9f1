import Basics
import MediaIO
import PeerCore
import PeerTracks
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

  private static let maxWaitForOthers = Duration.seconds(5)

  private var job: PublishJob
  private let pool: SourcePool
  private var state = State.opening
  private var playout: Playout?
  private var destinations: [Destination] = []
  private var controls = Playout.Controls()
  /// Settles once the sources are open.
  package nonisolated let opened = Promise<Void>()

  public init(_ job: PublishJob) { self.init(job, sources: SourcePool(sharing: false)) }

  package init(_ job: PublishJob, sources pool: SourcePool) { (self.job, self.pool) = (job, pool) }

  public var status: Status {
    get async {
      var (connections, isHeard) = ([MediaStatistics](), true)
      for destination in destinations {
        guard let statistics = await destination.connection?.statistics else { continue }
        connections.append(statistics)
        isHeard = isHeard && statistics.outbound.values.contains { $0.packetsLost != nil }
      }
      let (media, dropped) = (await playout?.status, await playout?.stream.framesDropped)
      let progress: State = destinations.allSatisfy(\.isUp) ? (isHeard ? .live : .sending) : .reconnecting
      return Status(
        state: state == .sending ? progress : state, source: media?.source ?? .playing,
        position: media?.position ?? .zero,
        length: media?.length, connections: connections, framesDropped: dropped ?? 0)
    }
  }

  /// Plays other sources on the same connections. If they cannot be opened, this throws and the old ones play on, even
  /// in a job that `waits`.
  ///
  /// The tracks and their codecs stay as they were negotiated.
  public func replaceSources(with sources: [Source], audioFrom: Source? = nil) async throws {
    try await playout?.follow(sources: sources, audioFrom: audioFrom)
    (job.sources, job.audioFrom) = (sources, audioFrom)
  }

  /// While paused, viewers keep the last picture. A file keeps its place.
  public func setPaused(_ isPaused: Bool) async {
    controls.isPaused = isPaused
    await applyControls()
  }

  /// Sends silence or black in place of a track, while the source plays on.
  public func setMuted(_ isMuted: Bool, _ kind: MediaKind) async {
    if isMuted { controls.muted.insert(kind) } else { controls.muted.remove(kind) }
    await applyControls()
  }

  package func set(_ controls: Playout.Controls, videoBitrate: Int?) async {
    (self.controls, job.encoding.videoBitrate) = (controls, videoBitrate)
    await applyControls()
  }

  package func snapshot() async throws -> Snapshot {
    guard let playout, state != .ended else { throw SnapshotError.notPlaying }
    return try await Snapshot(awaiting: playout.nextPicture)
  }

  private func applyControls() async { await playout?.follow(controls, videoBitrate: job.encoding.videoBitrate) }

  /// Publishes until the sources end. Cancelling the task leaves the room cleanly, and is not an error.
  ///
  /// If the job hosts the room, `onHosting` is called once that listens.
  public func run(onHosting: @Sendable (RoomServer) async -> Void = { _ in }) async throws {
    defer { state = .ended }
    do {
      if job.waits { job.sources = job.sources.map(\.waiting) }
      let asked = job
      let playout = try await Playout(asked, from: pool)
      (self.playout, state) = (playout, .connecting)
      let close: @Sendable () async -> Void = { await playout.close() }
      try await withCleanUp(close) {
        if job.playlist != asked.playlist { try await playout.follow(sources: job.sources, audioFrom: job.audioFrom) }
        await applyControls()
        guard asked.destinations.isEmpty else {
          opened.succeed(())
          return try await publish(playout, to: asked.destinations, as: asked.seat)
        }
        try await asked.hosting.whileServing { @Sendable server in
          await onHosting(server)
          self.opened.succeed(())
          // The network options are for the room's viewers. The way to it is inside this machine.
          var seat = Seat(room: asked.seat.room, user: asked.seat.user)
          (seat.trust, seat.token, seat.presence) = (.insecure, asked.hosting.token, asked.seat.presence)
          seat.network.interfaces = asked.hosting.network.interfaces
          try await self.publish(playout, to: [await server.url], as: seat)
        }
      }
    } catch {
      guard Task.isCancelled else { throw error }
    }
  }

  /// Plays once every destination is up, so that none misses the start, but does not wait long for a straggler.
  private func publish(_ playout: Playout, to urls: [String], as seat: Seat) async throws {
    let firstUp = urls.map { _ in Promise<Void>() }
    destinations = urls.map { _ in Destination() }
    var plan = ConnectionPlan(tracks: [Track](playout.feeds), receiving: [], configuration: job.encoding.configuration)
    plan.network = seat.network
    let keepers = urls.indices.map { [plan] index -> @Sendable () async throws -> Void in
      { try await self.keep(plan, at: urls[index], as: seat, index: index, firstUp: firstUp[index]) }
    }
    let playing: @Sendable () async throws -> Void = {
      try await race(firstUp.map { destination in { @Sendable in try await destination.value } })
      _ = try await within(Self.maxWaitForOthers) { for destination in firstUp { try await destination.value } }
      try await self.play(playout)
    }
    try await race(keepers + [playing])
  }

  /// Publishes to one destination, again whenever the connection is lost.
  private nonisolated func keep(
    _ plan: ConnectionPlan, at url: String, as seat: Seat, index: Int, firstUp: Promise<Void>
  ) async throws {
    let endpoint = try Endpoint(url, as: seat)
    try await recovering(waits: await job.waits) { works in
      try await endpoint.whileOpen(resumes: true) { gateway in
        var plan = plan
        var endings: [Promise<Never>] = []
        if await gateway.isKurento, let index = plan.tracks.firstIndex(where: { $0.kind == .video }) {
          let video = OneSPSSource(plan.tracks[index].source)
          await playout?.suitKurento()
          plan.tracks[index].source = video
          endings.append(video.stopped)
        }
        try await Link.run(plan, as: .publisher, through: gateway) { link in
          try await link.connected.value
          await add(link, at: index, endpoint: endpoint, isFirst: firstUp.result == nil)
          works()
          firstUp.succeed(())
          do {
            try await Promise<Void>().value(unless: endings + [link.lost])
          } catch {
            if !Task.isCancelled { await markLost(index) }
            if error is SPSChange { await playout?.suitKurento(encodingH264: true) }
            throw error
          }
        }
      }
    }
  }

  private func markLost(_ index: Int) { destinations[index].isUp = false }

  private func add(_ link: Link, at index: Int, endpoint: Endpoint, isFirst: Bool) async {
    destinations[index] = Destination(connection: link.connection, isUp: true)
    let codecs = await link.connection.sentCodecs.values
    Log.info("Publishing to \(endpoint).")
    guard isFirst else { return }
    for track in await playout?.tracks ?? [] {
      if let codec = codecs.first(where: { $0.kind == track.kind }) {
        Log.info("  " + track.explanation(sentAs: codec))
      } else {
        Log.warning("The server refused the \(track.kind), so it is left out. Check the server's codecs.")
      }
    }
  }

  private func play(_ playout: Playout) async throws {
    state = .sending
    try await playout.play()
    if !destinations.allSatisfy(\.isUp) {
      Log.warning("The source has ended while a server was out of reach, so that server missed the end of it.")
    }
    try await Task.sleep(for: Self.linger)
  }
}
