import Basics
import MediaIO
import PeerCore
import PeerTracks
import RTP
import RoomServer
import RoomSignaling
import Synchronization

/// A publish job at work.
public actor Publication {
  /// How far a job's connection has come.
  public enum State: String, Sendable {
    case opening, connecting
    /// Media is going out, and a far end has yet to report receiving it.
    case sending
    case live
    /// A connection was lost. The source plays on.
    case reconnecting
    case ended
  }

  /// How a publication is going.
  public struct Status: Sendable {
    /// How far its connections have come.
    public var state: State
    /// It has no signal if any of the job's streams has none.
    public var source: SourceState
    /// Within the source that is playing.
    public var position: Duration
    /// The source's length, if it has one.
    public var length: Duration?
    /// One for each destination.
    public var connections: [MediaStatistics]
    /// Video frames that the encoders had no time for.
    public var framesDropped: Int
    /// Whether the sources of an on-demand job are closed, since nobody watches. `source` is then `paused`.
    public var isIdle = false
  }

  private struct Destination {
    /// The latest, which keeps its statistics after it has ended.
    var session: (any MediaSession)?
    var isUp = false
    /// Each track's first choice of codec, when the log last said how they are sent.
    var explained: [MediaCodec?]?
    let firstUp = Promise<Void>()
  }

  /// Lets the last packets arrive before the far end is told that the stream is over.
  private static let linger = Duration.milliseconds(300)

  private static let maxWaitForOthers = Duration.seconds(5)

  private var job: PublishJob
  private let pool: SourcePool
  private var state = State.opening
  private var streams: StreamSet? { didSet { mainStream.withLock { [streams] in $0 = streams?.main } } }
  private let mainStream = Mutex<OutgoingStream?>(nil)
  private var destinations: [Destination] = []
  private var controls = OutgoingStream.Controls()
  private let audience = Audience()
  private var intercom: Intercom?
  /// Settles when a track may have come to prefer another codec.
  private var offerChanged = Promise<Void>()
  /// Settles once the sources are open.
  package nonisolated let opened = Promise<Void>()

  /// Nothing happens until `run`.
  public init(_ job: PublishJob) {
    // Two of a job's streams may name one source.
    self.init(job, sources: SourcePool(sharing: !job.furtherStreams.isEmpty))
  }

  package init(_ job: PublishJob, sources pool: SourcePool) {
    self.job = job
    if job.speaker != nil, job.removesEcho { self.job.echoCanceller = EchoCanceller() }
    self.pool = pool
  }

  /// How it is going now.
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
      let isIdle = await streams?.main.isIdle == true && state != .ended
      let progress: State =
        destinations.allSatisfy(\.isUp) ? (isHeard || job.isOnDemand ? .live : .sending) : .reconnecting
      return Status(
        state: state == .sending ? progress : state, source: source,
        position: media?.position ?? .zero,
        length: media?.length, connections: connections, framesDropped: dropped, isIdle: isIdle)
    }
  }

  /// Whether the main stream's source is absent. Unlike `status`, it is cheap enough to ask several times a second.
  package nonisolated var lacksSignal: Bool { mainStream.withLock { $0 }?.lacksSignal == true }

  /// Plays other sources in the main stream, on the same connections. If they cannot be opened, this throws and the old ones play on, even
  /// in a job that `waits`.
  ///
  /// The tracks and their codecs stay as they were negotiated.
  public func replaceSources(with sources: [Source], audioFrom: Source? = nil) async throws {
    let sources = job.isOnDemand ? sources.map(\.waiting) : sources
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

  /// Skips the audio that waits in a live pipe, such as the rest of a sentence that was written at once.
  public func interrupt() async { await streams?.main.interrupt() }

  /// What the speaker has played, if there is one.
  package var speakerJSON: JSONValue? { intercom?.json }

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
    // One that waits may be early for its server, so it is checked on contact.
    for url in job.destinations where job.isOnDemand && !job.waits {
      let server = await RoomServer.listening(at: try ServerAddress(url, as: job.seat).url)
      guard server != nil else { throw OnDemandError.foreignServer(url) }
    }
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
      if job.waits || job.isOnDemand { job.sources = job.sources.map(\.waiting) }
      intercom = try Intercom(job)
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
    seat.token = await server.ownToken
    seat.presence = job.seat.presence
    seat.network.interfaces = job.hosting.network.interfaces
    try await publish(streams, to: [await server.url], as: seat)
  }

  /// Plays once every destination is up, so that none misses the start, but does not wait long for a straggler.
  private func publish(_ streams: StreamSet, to urls: [String], as seat: Seat) async throws {
    destinations = urls.map { _ in Destination() }
    var plan = ConnectionPlan(tracks: streams.makeTracks(), receiving: [], configuration: job.encoding.configuration)
    plan.network = seat.network
    plan.onDataChannel = job.onDataChannel
    if job.onDataChannel != nil { plan.dataChannels = .on }
    let keepers = urls.indices.map { [plan] index -> @Sendable () async throws -> Void in
      { try await self.keepPublishing(plan, from: streams, at: ServerAddress(urls[index], as: seat), index: index) }
    }
    let firstUp = destinations.map(\.firstUp)
    let playing: @Sendable () async throws -> Void = {
      try await race(firstUp.map { destination in { @Sendable in try await destination.value } })
      _ = try await within(Self.maxWaitForOthers) { for destination in firstUp { try await destination.value } }
      try await self.play(streams)
    }
    let following: @Sendable () async throws -> Void = { [isOnDemand = job.isOnDemand] in
      if isOnDemand { try await self.followAudience(with: streams) } else { try await self.followArrivals(of: streams) }
    }
    let speaking = intercom.map { intercom -> [@Sendable () async throws -> Void] in [{ try await intercom.play() }] }
    try await race(keepers + [playing, following] + (speaking ?? []))
  }

  /// Keeps the sources open while someone watches. It never returns.
  private func followAudience(with streams: StreamSet) async throws {
    let open: @Sendable () async throws -> Void = {
      try await streams.concurrently { try await $0.wake() }
      try await sleepInSteps(for: nil)
    }
    // Closing a source would forget its refused logins, and a few visits could then lock the camera's account.
    let gone: @Sendable () async throws -> Void = {
      repeat { try await self.audience.waitUntilGone() } while await streams.hasRefusedLogin
    }
    while true {
      try await audience.waitUntilPresent()
      Log.info("Someone is watching, so the source is opened.")
      try await race([open, gone])
      try await streams.concurrently { await $0.rest() }
      for destination in destinations { await (destination.session as? LocalSession)?.forgetCachedFrames() }
      Log.info("Nobody is watching, so the source is closed.")
      noteOfferChanged()
    }
  }

  /// Has a camera copied that comes after the start. It never returns.
  private func followArrivals(of streams: StreamSet) async throws {
    try await streams.concurrently { stream in
      try await stream.preferCodecOnArrival()
      await self.noteOfferChanged()
    }
    try await sleepInSteps(for: nil)
  }

  private func noteOfferChanged() {
    offerChanged.succeed(())
    offerChanged = Promise()
  }

  /// Publishes to one destination, again whenever the session is lost.
  private func keepPublishing(_ plan: ConnectionPlan, from streams: StreamSet, at address: ServerAddress, index: Int)
    async throws
  {
    try await recovering(waits: job.waits, clock: address.seat.clock) { markWorking in
      while true {
        try await publishOnce(plan, from: streams, at: address, index: index, markWorking: markWorking)
        Log.info("Publishing again, in the codec that suits the source.")
      }
    }
  }

  /// Throws when the session is lost, and returns when a new one would have a better codec.
  private func publishOnce(
    _ plan: ConnectionPlan, from streams: StreamSet, at address: ServerAddress, index: Int, markWorking: () -> Void
  ) async throws {
    let hearing = index == 0 ? intercom?.hearing : nil
    try await address.whileJoined(for: hearing?.purpose ?? .publishing) { room in
      let offered = plan.tracks.map(\.source.codecs.first)
      try await room.publishing(plan, from: streams, reconnects: true) { session in
        var ends: [@Sendable () async throws -> Void] = [{ try await session.waitUntilLost() }]
        if let hearing { ends.append { try await hearing.follow(ownRoom: room) } }
        if job.isOnDemand {
          guard let local = session as? LocalSession else { throw OnDemandError.foreignServer(address.url.description) }
          ends.append { try await self.audience.follow(local, at: index) }
        }
        // Kurento follows no change of SPS, so H.264 would be encoded again as soon as the camera drops out.
        if room.quirks != .kurento {
          ends.append { try await self.waitForBetterCodec(than: offered, of: plan.tracks, in: session) }
        }
        try await session.connect()
        destinations[index].session = session
        destinations[index].isUp = true
        defer { if !Task.isCancelled { destinations[index].isUp = false } }
        Log.info("Publishing to \(address).")
        if destinations[index].explained != offered { await explain(plan.tracks, of: streams, in: session) }
        destinations[index].explained = offered
        markWorking()
        destinations[index].firstUp.succeed(())
        try await race(ends)
      }
    }
  }

  /// Returns once a track prefers a codec that it neither offered first nor is sent in.
  private func waitForBetterCodec(than offered: [MediaCodec?], of tracks: [Track], in session: any MediaSession)
    async throws
  {
    let sent = await session.sentCodecs
    func isOutdated(_ track: Track, offered: MediaCodec?) -> Bool {
      sent[track.id].map { ![$0, offered].contains(track.source.codecs.first) } ?? false
    }
    while !zip(tracks, offered).contains(where: isOutdated) { try await offerChanged.value }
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
