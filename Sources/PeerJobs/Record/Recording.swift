import Basics
import MediaIO
import PeerCore
import PeerTracks
import RTP
import RoomSignaling

/// A record job at work: one subscription and one recorder for each stream that is published, or else one source.
public actor Recording {
  public enum Event: Sendable {
    case opened(path: String, user: String)
    case closed(path: String, user: String, duration: Duration, bytes: Int)
    case deleted(path: String)
  }

  typealias Report = @Sendable (Event) -> Void

  private struct Audience {
    let only: [String]
    let except: [String]

    func includes(_ user: String) -> Bool { (only.isEmpty || only.contains(user)) && !except.contains(user) }
  }

  private static let maxStreams = 256
  private static let retryInterval = Duration.seconds(2)
  private static let signalInterval = Duration.milliseconds(200)
  private static let sweepInterval = Duration.seconds(30)

  private let job: RecordJob
  private let failure = Promise<Never>()
  /// Each records one stream, for as long as it is published.
  private var followers: [PublishedStream: Task<Void, Never>] = [:]
  private var sessions: [PublishedStream: any MediaSession] = [:]
  /// Those that there is no place for, which are warned of once.
  private var leftOut: Set<PublishedStream> = []
  private var audience: Audience
  private var joined: (room: any RemoteRoom, report: Report)?
  /// Why the source has not delivered yet.
  private var firstAbsence: SourceError?
  package private(set) var state = Publication.State.connecting
  /// Settles once the folder is there.
  package nonisolated let opened = Promise<Void>()

  public init(_ job: RecordJob) {
    self.job = job
    audience = Audience(only: job.only, except: job.except)
  }

  /// By user. A user's further streams are among the tracks.
  package var statistics: [String: MediaStatistics] {
    get async {
      var all: [String: MediaStatistics] = [:]
      for (stream, session) in orderedSessions {
        let statistics = await session.statistics
        if all[stream.user] == nil {
          all[stream.user] = statistics
        } else {
          all[stream.user]?.tracks += statistics.tracks
        }
      }
      return all
    }
  }

  /// Returns once the files of those who are left out are finished.
  package func choose(only: [String], except: [String]) async {
    audience = Audience(only: only, except: except)
    let wanted = await wantedStreams()
    let unwanted = followers.filter { !audience.includes($0.key.user) && !wanted.contains($0.key) }.values
    for follower in unwanted { follower.cancel() }
    for follower in unwanted { await follower.value }
    await followEveryone()
  }

  /// Without a name, of the first user who sends video.
  package func snapshot(of user: String?) async throws -> Snapshot {
    for (stream, session) in orderedSessions where user == nil || user == stream.user {
      guard let track = await session.receivedTracks.first(of: .video) else { continue }
      return try await Snapshot {
        for await case .video(let frame) in track.decodedFrames() { return frame }
        throw SnapshotError.noVideo
      }
    }
    throw SnapshotError.noVideo
  }

  /// By user, with the main stream first.
  private var orderedSessions: [(key: PublishedStream, value: any MediaSession)] {
    sessions.sorted { ($0.key.user, $0.key.name ?? "") < ($1.key.user, $1.key.name ?? "") }
  }

  /// Records until the job's duration is over or the task is cancelled, and then finishes every file.
  ///
  /// `report` is called on other threads.
  public func run(report: @escaping @Sendable (Event) -> Void = { _ in }) async throws {
    let folder: RecordingFolder
    do {
      folder = try await FileCalls.run(on: job.folder) { [job] in try RecordingFolder(creating: job.folder) }
    } catch is CancellationError {
      return
    }
    if let meant = job.mistakenFolder {
      Log.warning(
        "\(withoutSecrets(job.folder).quoted) was made a folder, and each stream gets its files in it. "
          + "Recording does not \(meant). Give \(option("out", swift: "RecordJob.folder")) a folder's name.")
    }
    let sweeper = try Sweeper(job, folder: folder, every: Self.sweepInterval, report: report)
    opened.succeed(())
    let notify: @Sendable (Event) -> Void = { event in
      report(event)
      if case .closed = event { sweeper.sweepSoon() }
    }
    do {
      try await withCleanUp(sweeper.stop) {
        _ = try await within(job.duration ?? .seconds(Int32.max)) { try await self.keepRecording(report: notify) }
      }
    } catch {
      guard Task.isCancelled else { throw error }
    }
    if case .failure(let error) = failure.result { throw error }
    if let firstAbsence, !Task.isCancelled { throw firstAbsence }
  }

  private func keepRecording(report: @escaping Report) async throws {
    if let direct = job.direct { return try await record(direct, report: report) }
    let address = try ServerAddress(job.url, as: job.seat)
    try await recovering(waits: job.waits, clock: job.seat.clock) { markWorking in
      try await address.whileJoined(for: .receiving) { room in
        try await withCleanUp(stopFollowing) {
          try await record(room, at: address, markWorking: markWorking, report: report)
        }
      }
    }
  }

  private func record(_ direct: RecordedSource, report: @escaping Report) async throws {
    let order = FrameOrder()
    var options = SourceOptions()
    options.kinds = job.kinds
    options.copiesAnyCodec = true
    options.frameOrder = order
    let sources = try await OpenSources([direct.source], options: options)
    firstAbsence = sources.absences.first
    Log.info("Recording \(direct.source.description.quoted) into \(job.folder.quoted).")
    for track in sources.tracks {
      Log.info(track.explanation(sentAs: track.copiedAs ?? job.encodedCodec(of: track.kind)))
    }
    let outlet = SourceRecorder(sources, order: order, for: job, user: direct.user, report: report)
    // With no kinds to supply, it makes up neither a card nor silence.
    let player = Player(sources, into: outlet, kinds: [], loops: false, limit: nil)
    let ends: [@Sendable () async throws -> Void] = [
      { try await player.finished.value(unless: [outlet.failure]) },
      { try await outlet.recorder.finished.value },
      { try await self.watchSignal(of: player, for: outlet.recorder) },
    ]
    let ending = await Result(awaiting: { try await race(ends) })
    player.stop()
    await uncancelled { await sources.close() }
    state = .ended
    // The end of the job's duration would hide an error that is thrown.
    do { try await outlet.finish() } catch { failure.fail(error) }
    try ending.get()
  }

  private func watchSignal(of player: Player, for recorder: Recorder) async throws {
    while true {
      try await Task.sleep(for: Self.signalInterval)
      let status = player.status
      if case .noSignal(let cause) = status.state {
        Backoff.lastError?.update { $0 = cause }
        if state == .live { state = .reconnecting }
      } else if status.position > .zero {
        firstAbsence = nil
        state = .live
      }
      recorder.noteSignal(isLost: status.state != .playing)
    }
  }

  private func watchSignal(of user: String, for recorders: StreamRecorders) async throws {
    guard let lacksSignal = job.lacksSignal else { return }
    while true {
      recorders.noteSignal(isLost: await lacksSignal(user))
      try await Task.sleep(for: Self.signalInterval)
    }
  }

  private func record(
    _ room: any RemoteRoom, at address: ServerAddress, markWorking: () -> Void, report: @escaping Report
  ) async throws {
    joined = (room, report)
    let watcher = Task { for await _ in await room.roster.streamChanges() { await followEveryone() } }
    defer {
      watcher.cancel()
      joined = nil
      if state == .live { state = Task.isCancelled ? .ended : .reconnecting }
    }
    let endings = [failure, room.roster.lost]
    let confirmation = await Result { try await room.roster.confirmed.value(unless: endings) }
    // A room that was lost at once has still been reached.
    if room.roster.confirmed.result != nil { markWorking() }
    try confirmation.get()
    Log.info("Recording \(address.contents) into \(job.folder.quoted).")
    state = .live
    try await Promise<Void>().value(unless: endings)
  }

  private func wantedStreams() async -> [PublishedStream] {
    guard let roster = joined?.room.roster, roster.lost.result == nil, failure.result == nil else { return [] }
    return await roster.streams { [audience] in audience.includes($0) }
  }

  private func followEveryone() async {
    guard let (room, report) = joined else { return }
    let wanted = await wantedStreams()
    guard joined?.room.roster === room.roster else { return }
    leftOut.formIntersection(wanted)
    for stream in wanted where followers[stream] == nil {
      if followers.count < Self.maxStreams {
        followers[stream] = Task { await follow(stream, in: room, report: report) }
      } else if leftOut.insert(stream).inserted {
        let only = option("only", swift: "RecordJob.only")
        Log.warning(
          "\(stream.user.quoted) is not recorded, because \(Self.maxStreams) others are. Narrow the job with \(only).")
      }
    }
  }

  @Sendable private func stopFollowing() async {
    for follower in followers.values { follower.cancel() }
    for follower in followers.values { await follower.value }
  }

  /// One stream's trouble does not disturb the others.
  private func follow(_ stream: PublishedStream, in room: any RemoteRoom, report: @escaping Report) async {
    var lastWarning = ""
    let whileTheRoomLasts = SteadyRetries(every: Self.retryInterval) { [failure] attempt in
      if case RoomError.streamEnded = attempt.error { return false }
      if attempt.error is RecordingError { failure.fail(attempt.error) }
      guard failure.result == nil, room.roster.lost.result == nil else { return false }
      if "\(attempt.error)" != lastWarning {
        Log.warning("\(stream.user.quoted) cannot be recorded, and will be tried again. \(attempt.error)")
      }
      lastWarning = "\(attempt.error)"
      return true
    }
    do {
      try await retrying(whileTheRoomLasts, clock: job.seat.clock) {
        if await wantedStreams().contains(stream) { try await record(stream, in: room, report: report) }
      }
    } catch let error as RecordingError {
      failure.fail(error)
    } catch {}
    followers[stream] = nil
    // The stream may be back already, or another may be waiting for this place.
    Task { await followEveryone() }
  }

  private func record(_ stream: PublishedStream, in room: any RemoteRoom, report: @escaping Report) async throws {
    try await room.subscribing(to: stream, job.plan) { session in
      let recorders = StreamRecorders(job.options(user: stream.user, streamName: stream.name), report: report)
      recorders.follow(await session.receivedTracks)
      sessions[stream] = session
      let watcher = Task { try await watchSignal(of: stream.user, for: recorders) }
      defer { watcher.cancel() }
      let ending = await Result(awaiting: {
        // Without a thread it has failed already, and the publisher is not troubled for a key frame.
        try recorders.failure.result?.get()
        try await session.connect()
        try await Promise<Void>().value(unless: [recorders.failure, session.lost])
      })
      sessions[stream] = nil
      await session.close()
      // A slow disk is waited for as long as the job runs. Only stopping has a limit.
      await recorders.drain()
      try await recorders.finish()
      try ending.get()
    }
  }
}
