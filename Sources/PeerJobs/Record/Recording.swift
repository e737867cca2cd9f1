import Basics
import MediaIO
import PeerCore
import PeerRuntime
import PeerTracks
import RTP
import RoomSignaling

/// A record job at work: a recorder for each stream that is published, or else one for their mix or for a source.
public actor Recording {
  /// Something that has happened to a recording's files.
  public enum Event: Sendable {
    case opened(path: String, user: String)
    case closed(path: String, user: String, duration: Duration, bytes: Int)
    case deleted(path: String)
  }

  typealias Report = @Sendable (Event) -> Void

  private static let signalInterval = Duration.milliseconds(200)
  private static let sweepInterval = Duration.seconds(30)

  private let job: RecordJob
  private let reception: Reception
  /// Why the source has not delivered yet.
  private var firstAbsence: SourceError?
  private var sourceState = Publication.State.connecting
  /// Settles once the folder is there.
  package nonisolated let opened = Promise<Void>()

  /// Nothing happens until `run`.
  public init(_ job: RecordJob) {
    self.job = job
    reception = Reception(
      job.plan, choice: Reception.Choice(only: job.only, except: job.except), outcome: "recorded", clock: job.seat.clock
    )
  }

  package var state: Publication.State { get async { job.direct == nil ? await reception.state : sourceState } }

  /// By user. A user's further streams are among the tracks.
  package var statistics: [String: MediaStatistics] { get async { await reception.statistics } }

  private var failure: Promise<Never> { reception.failure }

  /// Returns once the files of those who are left out are finished.
  package func choose(only: [String], except: [String]) async {
    await reception.choose(Reception.Choice(only: only, except: except))
  }

  /// Without a name, of the first user who sends video.
  package func snapshot(of user: String?) async throws -> Snapshot {
    for (stream, session) in await reception.orderedSessions where user == nil || user == stream.user {
      guard let track = await session.receivedTracks.first(of: .video) else { continue }
      return try await Snapshot {
        for await case .video(let frame) in track.decodedFrames() { return frame }
        throw SnapshotError.noVideo
      }
    }
    throw SnapshotError.noVideo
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
    let news = "Recording \(address.contents) into \(job.folder.quoted)."
    guard job.mixes else {
      return try await reception.keepFollowing(address, waits: job.waits, news: news) { stream, session in
        try await self.record(stream, in: session, report: report)
      }
    }
    let mix = MixRecorder(job, report: report)
    let ends: [@Sendable () async throws -> Void] = [
      { [reception, job] in
        try await reception.keepFollowing(address, waits: job.waits, news: news, receive: mix.receive)
      },
      { try await mix.waitForFailure() },
    ]
    let ending = await Result(awaiting: { try await race(ends) })
    do { try await mix.finish() } catch { failure.fail(error) }
    try ending.get()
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
    sourceState = .ended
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
        if sourceState == .live { sourceState = .reconnecting }
      } else if status.position > .zero {
        firstAbsence = nil
        sourceState = .live
      }
      recorder.noteSignal(isLost: status.state != .playing)
    }
  }

  @ControlActor private func watchSignal(of user: String, for recorders: StreamRecorders) async throws {
    guard let lacksSignal = job.lacksSignal else { return }
    while true {
      recorders.noteSignal(isLost: lacksSignal(user))
      try await Task.sleep(for: Instant.now.nextMultiple(of: Self.signalInterval) - .now)
    }
  }

  private func record(_ stream: PublishedStream, in session: any MediaSession, report: @escaping Report) async throws {
    let recorders = StreamRecorders(job.options(user: stream.user, streamName: stream.name), report: report)
    recorders.follow(await session.receivedTracks)
    let watcher = Task { try await watchSignal(of: stream.user, for: recorders) }
    defer { watcher.cancel() }
    let ending = await Result(awaiting: {
      // Without a thread it has failed already, and the publisher is not troubled for a key frame.
      try recorders.failure.result?.get()
      try await session.connect()
      try await Promise<Void>().value(unless: [recorders.failure, session.lost])
    })
    await session.close()
    // A slow disk is waited for as long as the job runs. Only stopping has a limit.
    await recorders.drain()
    do { try await recorders.finish() } catch let error as RecordingError {
      failure.fail(error)
      throw error
    }
    try ending.get()
  }
}
