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
    /// It has no signal if any of the job's streams has none.
    public var source: SourceState
    /// Within the source that is playing.
    public var position: Duration
    public var length: Duration?
    /// One for each destination.
    public var connections: [MediaStatistics]
    /// Video frames that the encoders had no time for.
    public var framesDropped: Int
  }

  private struct Destination {
    /// The latest, which keeps its statistics after it has ended.
    var session: (any MediaSession)?
    var isUp = false
    let firstUp = Promise<Void>()
  }

  /// Lets the last packets arrive before the far end is told that the stream is over.
  private static let linger = Duration.milliseconds(300)

  private static let maxWaitForOthers = Duration.seconds(5)

  private var job: PublishJob
  private let pool: SourcePool
  private var state = State.opening
  private var streams: StreamSet?
  private var destinations: [Destination] = []
  private var controls = OutgoingStream.Controls()
  /// Settles once the sources are open.
  package nonisolated let opened = Promise<Void>()

  public init(_ job: PublishJob) {
    // Two of a job's streams may name one source.
    self.init(job, sources: SourcePool(sharing: !job.furtherStreams.isEmpty))
  }

  package init(_ job: PublishJob, sources pool: SourcePool) {
    self.job = job
    self.pool = pool
  }

  public var status: Status {
    get async {
      var connections: [MediaStatistics] = []
      var isHeard = true
      for destination in destinations {
        guard let statistics = await destination.session?.statistics else { continue }
        connections.append(statistics)
        isHeard = isHeard && statistics.outbound.values.contains { $0.packetsLost != nil }
      }
      let media = await streams?.main.status
      var dropped = 0
      var source = media?.source ?? .playing
      for stream in streams?.all ?? [] {
        dropped += await stream.stream.framesDropped
        if source == .playing, case .noSignal(let reason) = await stream.status.source { source = .noSignal(reason) }
      }
      let progress: State = destinations.allSatisfy(\.isUp) ? (isHeard ? .live : .sending) : .reconnecting
      return Status(
        state: state == .sending ? progress : state, source: source,
        position: media?.position ?? .zero,
        length: media?.length, connections: connections, framesDropped: dropped)
    }
  }

  /// Plays other sources in the main stream, on the same connections. If they cannot be opened, this throws and the old ones play on, even
  /// in a job that `waits`.
  ///
  /// The tracks and their codecs stay as they were negotiated.
  public func replaceSources(with sources: [Source], audioFrom: Source? = nil) async throws {
    try await streams?.main.follow(sources: sources, audioFrom: audioFrom)
    job.sources = sources
    job.audioFrom = audioFrom
  }

  /// While paused, viewers keep the last frame. A file keeps its place.
  public func setPaused(_ isPaused: Bool) async {
    controls.isPaused = isPaused
    await applyControls()
  }

  /// Sends silence or black in place of a track, while the source plays on.
  public func setMuted(_ isMuted: Bool, _ kind: MediaKind) async {
    if isMuted { controls.muted.insert(kind) } else { controls.muted.remove(kind) }
    await applyControls()
  }

  package func set(_ controls: OutgoingStream.Controls, videoBitrate: Int?) async {
    self.controls = controls
    job.encoding.videoBitrate = videoBitrate
    await applyControls()
  }

  package func snapshot() async throws -> Snapshot {
    guard let streams, state != .ended else { throw SnapshotError.notPlaying }
    return try await Snapshot(awaiting: streams.main.nextFrame)
  }

  private func applyControls() async {
    for stream in streams?.all ?? [] { await stream.follow(controls, videoBitrate: job.encoding.videoBitrate) }
  }

  /// Publishes until the sources end. Cancelling the task leaves the room cleanly, and is not an error.
  ///
  /// If the job hosts the room, `onHosting` is called once that listens.
  public func run(onHosting: @Sendable (RoomServer) async -> Void = { _ in }) async throws {
    try await whileOpen { streams in
      guard job.destinations.isEmpty else {
        opened.succeed(())
        return try await publish(streams, to: job.destinations, as: job.seat)
      }
      try await job.hosting.whileServing { @Sendable server in
        await onHosting(server)
        try await self.publish(streams, in: server)
      }
    }
  }

  /// Like `run`, into a room that someone else hosts in this process with the job's `hosting`.
  package func run(in server: RoomServer) async throws { try await whileOpen { try await publish($0, in: server) } }

  /// Runs `body` while the sources are open.
  private func whileOpen(_ body: nonisolated(nonsending) (StreamSet) async throws -> Void) async throws {
    defer { state = .ended }
    do {
      if job.waits { job.sources = job.sources.map(\.waiting) }
      let playlist = job.playlist
      let streams = try await StreamSet(job, from: pool)
      self.streams = streams
      state = .connecting
      try await withCleanUp(streams.close) {
        // The sources may have been replaced while they were being opened.
        if job.playlist != playlist { try await streams.main.follow(sources: job.sources, audioFrom: job.audioFrom) }
        await applyControls()
        try await body(streams)
      }
    } catch {
      guard Task.isCancelled else { throw error }
    }
  }

  private func publish(_ streams: StreamSet, in server: RoomServer) async throws {
    opened.succeed(())
    // The network options are for the room's viewers. The way to it is inside this process.
    var seat = Seat(room: job.seat.room, user: job.seat.user)
    seat.trust = .insecure
    seat.token = job.hosting.token
    seat.presence = job.seat.presence
    seat.network.interfaces = job.hosting.network.interfaces
    try await publish(streams, to: [await server.url], as: seat)
  }

  /// Plays once every destination is up, so that none misses the start, but does not wait long for a straggler.
  private func publish(_ streams: StreamSet, to urls: [String], as seat: Seat) async throws {
    destinations = urls.map { _ in Destination() }
    var plan = ConnectionPlan(tracks: streams.makeTracks(), receiving: [], configuration: job.encoding.configuration)
    plan.network = seat.network
    let keepers = urls.indices.map { [plan] index -> @Sendable () async throws -> Void in
      { try await self.keepPublishing(plan, from: streams, at: ServerAddress(urls[index], as: seat), index: index) }
    }
    let firstUp = destinations.map(\.firstUp)
    let playing: @Sendable () async throws -> Void = {
      try await race(firstUp.map { destination in { @Sendable in try await destination.value } })
      _ = try await within(Self.maxWaitForOthers) { for destination in firstUp { try await destination.value } }
      try await self.play(streams)
    }
    try await race(keepers + [playing])
  }

  /// Publishes to one destination, again whenever the session is lost.
  private func keepPublishing(_ plan: ConnectionPlan, from streams: StreamSet, at address: ServerAddress, index: Int)
    async throws
  {
    try await recovering(waits: job.waits, clock: address.seat.clock) { markWorking in
      try await address.whileJoined(for: .publishing) { room in
        try await room.publishing(plan, from: streams, reconnects: true) { session in
          try await session.connect()
          destinations[index].session = session
          destinations[index].isUp = true
          defer { if !Task.isCancelled { destinations[index].isUp = false } }
          Log.info("Publishing to \(address).")
          if destinations[index].firstUp.result == nil { await explain(plan.tracks, of: streams, in: session) }
          markWorking()
          destinations[index].firstUp.succeed(())
          try await session.waitUntilLost()
        }
      }
    }
  }

  /// Says in the log how each track is sent.
  private func explain(_ tracks: [Track], of streams: StreamSet, in session: any MediaSession) async {
    let codecs = await session.sentCodecs
    for name in [nil] + job.furtherStreams.map(\.name) {
      for summary in await streams.stream(named: name).summaries {
        let track = tracks.first { $0.streamName == name && $0.kind == summary.kind }
        if let codec = track.flatMap({ codecs[$0.id] }) {
          Log.info("  " + (name.map { "\($0): " } ?? "") + summary.explanation(sentAs: codec))
        } else if let name {
          Log.warning(
            "The server refused the \(summary.kind) of the stream \(name.quoted), so it is left out. "
              + "Check that the server takes several tracks of a kind.")
        } else {
          Log.warning("The server refused the \(summary.kind), so it is left out. Check the server's codecs.")
        }
      }
    }
  }

  private func play(_ streams: StreamSet) async throws {
    state = .sending
    try await streams.play()
    if !destinations.allSatisfy(\.isUp) {
      Log.warning("The source has ended while a server was out of reach, so that server missed the end of it.")
    }
    try await Task.sleep(for: Self.linger)
  }
}
