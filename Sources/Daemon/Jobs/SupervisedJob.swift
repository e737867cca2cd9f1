import Basics
import Interfaces
import PeerJobs
import PeerRuntime
import RTP
import RoomServer
import RoomSignaling

/// One job of the daemon, which is started again when it fails.
@ControlActor
final class SupervisedJob {
  private static let maxWait = Duration.seconds(30)

  let id: String
  var spec: JobSpec
  var controls = Playout.Controls()
  /// The spec's, as a number.
  var videoBitrate: Int?
  /// False from the moment that it is asked to stop for good.
  var isWanted = true
  /// Whatever reads the spec, waits and then acts on it takes a turn, so that it undoes no other change.
  let turns = Turns()
  /// As the config file has it. Nil for a job that came over the socket.
  let configured: JobSpec?
  /// Settles once the job has its source, folder or port. If it fails before that, the job is over.
  let accepted = Promise<Void>()
  /// Let go once the job is over, since it holds the encoders.
  private(set) var publication: Publication?
  private(set) var recording: Recording?
  private(set) var failures = 0
  /// It will not run again.
  private(set) var isOver = false
  private(set) lazy var presence = Presence { [weak self] in self?.announce($0) }

  private let sources: SourcePool
  private let budget: DescriptorBudget
  private let events: EventHub
  private var task: Task<Void, Never>?
  private var url: String?
  private var failure: String?
  private let lastRetried = Monitor<(any Error)?>(nil)
  private var finalStatus: Publication.Status?
  private var announced: JobState?
  private var isAnnouncedStuck = false

  init(id: String, spec: JobSpec, isConfigured: Bool, sources: SourcePool, budget: DescriptorBudget, events: EventHub) {
    self.id = id
    self.spec = spec
    configured = isConfigured ? spec : nil
    self.sources = sources
    self.budget = budget
    self.events = events
  }

  /// Nil unless it publishes.
  var status: Publication.Status? {
    get async { await publication?.status ?? finalStatus }
  }

  var state: JobState {
    get async {
      let progress = if let publication { await publication.status.state } else { await recording?.state }
      if failure != nil { return .failed }
      if isOver { return .ended }
      // An attempt that has just ended may yet turn out to have failed.
      if progress == .ended { return announced ?? .opening }
      return progress.flatMap { JobState(rawValue: $0.rawValue) } ?? (url == nil ? .opening : .live)
    }
  }

  var summary: JobSummary {
    get async {
      let state = await state
      let stuckCall = stuckCall(in: state)
      let isTrying = [.opening, .connecting, .reconnecting].contains(state)
      return JobSummary(
        id: id, kind: spec.kind, state: state, stuck: stuckCall == nil ? nil : true,
        error: stuckCall.map(explanation) ?? failure ?? (isTrying ? lastRetried.read { $0.map(explanation) } : nil),
        fromConfig: configured != nil, url: url, options: spec.maskedJSON)
    }
  }

  /// By the destination's number, or by user.
  var connections: [(name: String, statistics: MediaStatistics)] {
    get async {
      if let status = await status { return status.connections.enumerated().map { (String($0), $1) } }
      return await recording?.statistics.sorted { $0.key < $1.key }.map { ($0, $1) } ?? []
    }
  }

  /// `whenOver` is not called after `stop`.
  func start(whenOver: @escaping @ControlActor () -> Void) {
    task = Task {
      await Log.$job.withValue(id) {
        await Backoff.$lastError.withValue(lastRetried) { await keepRunning() }
        finalStatus = await publication?.status
        publication = nil
        Heap.trimSoon()
        isOver = true
        if !Task.isCancelled { whenOver() }
        await announceState()
      }
    }
  }

  func stop() async {
    task?.cancel()
    await task?.value
    failure = nil
    await announceState()
  }

  func announceState() async {
    let summary = await summary
    let isStuck = summary.stuck == true
    guard summary.state != announced || isStuck != isAnnouncedStuck,
      accepted.result.map({ (try? $0.get()) != nil }) == true
    else { return }
    announced = summary.state
    isAnnouncedStuck = isStuck
    events.send(.jobState(ControlAPIJobStateEvent(id: id, state: summary.state, error: summary.error)))
  }

  /// A source is known by its path: jobs share sources, and one that plays may have left a stuck source behind.
  private func stuckCall(in state: JobState) -> FileCalls.Call? {
    guard !isOver else { return nil }
    let isPlaying = spec.kind == .publish && [.sending, .live].contains(state)
    return FileCalls.stuck.first { call in
      spec.values[Setting.source.name]?.contains(call.path) == true || (call.job == id && !isPlaying)
    }
  }

  private func keepRunning() async {
    var (wait, lastFailure) = (Duration.seconds(1), "")
    while !Task.isCancelled {
      let began = Instant.now
      do {
        (failure, url) = (nil, nil)
        try await budget.spend(on: attempt)
        return accepted.succeed(())
      } catch {
        guard !Task.isCancelled, accepted.result != nil else { return accepted.fail(error) }
        (failure, failures) = (explanation(of: error), failures + 1)
        if case RoomError.evicted = error { return Log.error("\(error)") }
        if .now - began > Self.maxWait { (wait, lastFailure) = (.seconds(1), "") }
        if "\(error)" != lastFailure {
          Log.error("The job failed, and will be started again. \(explanation(of: error))")
        }
        lastFailure = "\(error)"
        await announceState()
        try? await Task.sleep(for: wait)
        wait = min(wait * 2, Self.maxWait)
      }
    }
    failure = nil
  }

  private func attempt() async throws {
    let run = try await turns.take { try await prepare() }
    try await run()
  }

  /// Makes the job from its spec, and returns what runs it.
  private func prepare() async throws -> @ControlActor () async throws -> Void {
    let job = try await spec.readingFiles { [spec, lastRetried] in
      // A relayed source takes note here of where to report, and another thread has none of this task's values.
      try Backoff.$lastError.withValue(lastRetried) { try spec.job() }
    }
    switch job {
    case .publish(var job):
      job.seat.presence = presence
      let publication = Publication(job, sources: sources)
      self.publication = publication
      videoBitrate = job.encoding.videoBitrate
      await publication.set(controls, videoBitrate: videoBitrate)
      return { [self] in
        try await accepting(after: publication.opened) { try await publication.run { await self.noteHosting($0) } }
      }
    case .record(var job):
      job.seat.presence = presence
      let recording = Recording(job)
      self.recording = recording
      return { [self] in
        try await accepting(after: recording.opened) { try await recording.run(report: events.reporter(job: id)) }
      }
    case .serve(let configuration):
      return { try await self.serve(configuration) }
    }
  }

  private func serve(_ configuration: RoomServer.Configuration) async throws {
    try await configuration.whileServing { @Sendable [self] server in
      await noteHosting(server)
      accepted.succeed(())
      try await Promise<Void>().value
    }
  }

  private func accepting(after opened: Promise<Void>, _ run: () async throws -> Void) async throws {
    let watcher = Task { accepted.succeed(try await opened.value) }
    defer { watcher.cancel() }
    try await run()
  }

  private func noteHosting(_ server: RoomServer) {
    url = server.url
    Log.info("The room's page is at \(server.pageURL())")
  }

  private func announce(_ event: RoomEvent) {
    switch event {
    case .participantJoined(let user): events.send(.participantJoined(JobUser(id: id, user: user)))
    case .participantLeft(let user): events.send(.participantLeft(JobUser(id: id, user: user)))
    case .participantPublished(let user): events.send(.participantPublished(JobUser(id: id, user: user)))
    case .participantUnpublished(let user): events.send(.participantUnpublished(JobUser(id: id, user: user)))
    case .message(let text, let user): events.send(.message(ControlAPIMessageEvent(id: id, user: user, message: text)))
    default: break
    }
  }
}
