import Basics
import Interfaces
import PeerJobs
import PeerRuntime
import RTP
import RoomSignaling

/// One job of the daemon, which is started again when it fails.
@ControlActor
final class SupervisedJob {
  let id: String
  var spec: JobSpec
  var controls = OutgoingStream.Controls()
  /// Set if another job has the default name in the same room.
  var isNamedAfterID = false
  /// False from the moment that it is asked to stop for good.
  var isWanted = true
  /// Whatever reads the spec, waits and then acts on it takes a turn, so that it undoes no other change.
  let turns = Turns()
  /// As the config file has it. Nil for a job that came over the socket.
  let configured: JobSpec?
  /// Settles once the job has its source, folder or port. If it fails before that, the job is over.
  let accepted = Promise<Void>()
  private(set) var failures = 0
  /// It will not run again.
  private(set) var isOver = false
  private(set) lazy var presence = Presence { [weak self] in self?.announce($0) }
  private(set) lazy var seats = effectiveSpec.seats

  private let host: any JobHost
  private let budget: DescriptorBudget
  private let events: EventHub
  private var task: Task<Void, Never>?
  private var run: (any JobRun)?
  /// The spec's, as a number.
  private var videoBitrate: Int?
  private var failure: String?
  private var attemptStart: ContinuousClock.Instant?
  private let lastRetried = Monitor<(any Error)?>(nil)
  private var finalStatus: Publication.Status?
  private var finalURL: String?
  private var announced: JobState?
  private var isAnnouncedStuck = false

  init(id: String, spec: JobSpec, isConfigured: Bool, host: any JobHost, budget: DescriptorBudget, events: EventHub) {
    self.id = id
    self.spec = spec
    configured = isConfigured ? spec : nil
    self.host = host
    self.budget = budget
    self.events = events
  }

  var publication: Publication? { (run as? PublishRun)?.publication }
  var recording: Recording? { (run as? RecordRun)?.recording }
  var playback: Playback? { (run as? PlayRun)?.playback }

  /// The spec, with the name that the job goes by.
  var effectiveSpec: JobSpec { isNamedAfterID ? spec.naming(userAfter: id) : spec }

  /// How long the present attempt has run. Nil between attempts.
  private var uptime: Duration? { isOver || failure != nil ? nil : attemptStart.map { .now - $0 } }

  /// Nil unless it publishes.
  var status: Publication.Status? {
    get async { await publication?.status ?? finalStatus }
  }

  var state: JobState {
    get async {
      let progress = await run?.state ?? .opening
      if failure != nil { return .failed }
      if isOver { return .ended }
      // An attempt that has just ended may yet turn out to have failed.
      return progress == .ended ? announced ?? .opening : progress
    }
  }

  var summary: JobSummary {
    get async {
      let published = await publication?.status
      let signalLoss: (any Error)? =
        if case .noSignal(let cause)? = published?.source { cause } else { nil }
      let state = await state
      let stuckCall = stuckCall(in: state)
      let isTrying = [.opening, .connecting, .reconnecting].contains(state)
      let retried = isTrying ? lastRetried.read { $0 } : nil
      return JobSummary(
        id: id, kind: spec.kind, state: state, stuck: stuckCall == nil ? nil : true,
        noSignal: signalLoss == nil ? nil : true, idle: published?.isIdle == true ? true : nil,
        error: stuckCall.map(explanation) ?? failure ?? (retried ?? signalLoss).map(explanation),
        fromConfig: configured != nil, url: run?.server?.url ?? finalURL,
        uptime: uptime?.components.seconds, streams: run?.server?.hub.status.map(ServedStream.init),
        options: effectiveSpec.maskedJSON)
    }
  }

  /// By the destination's number, or by user.
  var connections: [(name: String, statistics: MediaStatistics)] {
    get async {
      if let status = await status { return status.connections.enumerated().map { (String($0), $1) } }
      let received = if let playback { await playback.status.connections } else { await recording?.statistics }
      return received?.sorted { $0.key < $1.key }.map { ($0, $1) } ?? []
    }
  }

  /// `whenOver` is not called after `stop`.
  func start(whenOver: @escaping @ControlActor () -> Void) {
    task = Task {
      await Log.$job.withValue(id) {
        await Backoff.$lastError.withValue(lastRetried) { await keepRunning() }
        finalStatus = await publication?.status
        finalURL = run?.server?.url
        // A publication holds encoders. The others are kept, for their figures.
        if recording == nil, playback == nil { run = nil }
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

  /// Takes a spec that differs only in what can change while it publishes. `job` is what the spec reads as.
  func change(to changed: JobSpec, readAs job: PublishJob, replacingSources: Bool) async throws {
    if replacingSources { try await run?.replaceSources(withThoseOf: job) }
    spec = changed
    videoBitrate = job.encoding.videoBitrate
  }

  func applyControls() async { await run?.apply(controls, videoBitrate: videoBitrate) }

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
    do {
      try await retrying(RestartPolicy(accepted: accepted), clock: host.clock) {
        failure = nil
        do { try await budget.spend(on: attempt) } catch {
          await noteFailure(error)
          throw error
        }
      }
      accepted.succeed(())
    } catch {
      accepted.fail(error)
      if Task.isCancelled { failure = nil }
    }
  }

  private func noteFailure(_ error: any Error) async {
    guard !Task.isCancelled, accepted.result != nil else { return }
    failure = explanation(of: error)
    failures += 1
    await announceState()
  }

  private func attempt() async throws {
    let run = try await turns.take { try await makeRun() }
    let watcher = Task { accepted.succeed(try await run.opened.value) }
    defer { watcher.cancel() }
    try await run.run()
  }

  private func makeRun() async throws -> any JobRun {
    let job = try await spec.readingFiles { [effectiveSpec, lastRetried] in
      // A relayed source takes note here of where to report, and another thread has none of this task's values.
      try Backoff.$lastError.withValue(lastRetried) { try effectiveSpec.job() }
    }
    let run = host.makeRun(of: job, for: self)
    self.run = run
    attemptStart = .now
    if case .publish(let job) = job { videoBitrate = job.encoding.videoBitrate }
    await applyControls()
    return run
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
