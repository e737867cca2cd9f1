import Basics
import Interfaces
import PeerJobs
import PeerRuntime

/// The daemon's jobs: those of the config file, and those that came over the socket, which it saves.
@ControlActor
final class Supervisor {
  nonisolated static let maxJobs = 1024
  private static let maxEndedJobs = 100
  /// How long a request waits to learn whether its job can start at all.
  private static let trial = Duration.seconds(3)

  private(set) var jobs: [SupervisedJob] = []
  private let events: EventHub
  private let host: any JobHost
  private let budget = DescriptorBudget()
  private var lastNumber = 0
  private var isStopping = false

  init(host: any JobHost, events: EventHub) {
    self.host = host
    self.events = events
  }

  /// The ids that the daemon hands out, which a config file may not use.
  nonisolated static func isAssigned(id: String) -> Bool { id.hasPrefix("job-") && Int(id.dropFirst(4)) != nil }

  var summaries: [JobSummary] {
    get async {
      var all: [JobSummary] = []
      for job in jobs { all.append(await job.summary) }
      return all
    }
  }

  func job(_ id: String) throws(DaemonError) -> SupervisedJob {
    guard let job = jobs.first(where: { $0.id == id }) else {
      throw DaemonError(.notFound, "There is no job \(id.quoted). 'list' has their ids.")
    }
    return job
  }

  func restore(_ state: SavedState) {
    lastNumber = state.lastNumber
    for saved in state.jobs { launch(saved.id, saved.spec, controls: saved.controls).accepted.succeed(()) }
  }

  /// Returns the id once the job is saved. A job that cannot start is not kept.
  func add(_ spec: JobSpec) async throws -> String {
    guard !isStopping else { throw DaemonError(.failed, "The daemon is stopping. Ask again once it is back.") }
    guard jobs.count(where: { !$0.isOver }) < Self.maxJobs else {
      throw DaemonError(.limit, "\(Self.maxJobs) jobs are running, which is the limit. Stop some.")
    }
    lastNumber += 1
    let job = launch("job-\(lastNumber)", spec)
    do {
      _ = try await host.waits(for: job.accepted, atMost: Self.trial)
      job.accepted.succeed(())
      try await wait(for: save())
    } catch {
      job.isWanted = false
      save()
      await job.stop()
      jobs.removeAll { $0 === job }
      throw error
    }
    return job.id
  }

  func stop(_ job: SupervisedJob) async throws {
    // Saved first, so that a job that is slow to stop does not come back after a kill.
    job.isWanted = false
    let saving = save()
    await job.stop()
    try await confirm(saving)
  }

  /// Leaves alone each job whose entry is as it was.
  func apply(_ configured: [(id: String, spec: JobSpec)]) async {
    let outdated = jobs.filter { job in
      job.configured != nil && !configured.contains { $0 == job.id && $1 == job.configured }
    }
    await stopAll(outdated)
    jobs.removeAll { job in outdated.contains { $0 === job } }
    let named = Set(configured.filter(\.spec.namesItsUser).flatMap(\.spec.seats))
    for (id, spec) in configured where !isStopping && !jobs.contains(where: { $0.id == id }) {
      launch(id, spec, isConfigured: true, reserved: named).accepted.succeed(())
    }
  }

  /// The jobs stay saved.
  func shutDown() async {
    let saving = save()
    isStopping = true
    async let saved: Void = wait(for: saving)
    await stopAll(jobs)
    do { try await saved } catch {
      Log.error("The latest changes to the jobs are not saved, so the next start will undo them. \(error)")
    }
  }

  /// Changes a running job, after any change that is under way, and saves it.
  func change(_ id: String, of kind: JobKind, _ apply: @ControlActor (SupervisedJob) async throws -> Void) async throws
  {
    try await running(id, of: kind).turns.take { try await apply(running(id, of: kind)) }
    try await confirm(save())
  }

  private func running(_ id: String, of kind: JobKind) throws(DaemonError) -> SupervisedJob {
    let job = try job(id)
    guard job.spec.kind == kind, !job.isOver else {
      throw DaemonError(
        .invalidParams, "\(id.quoted) is not a running \(kind.rawValue) job. 'list' has the jobs' kinds.")
    }
    return job
  }

  /// Nil once the daemon is stopping, since the jobs that it ends are to come back.
  @discardableResult
  private func save() -> Promise<Void>? {
    guard !isStopping else { return nil }
    let kept = jobs.filter { $0.configured == nil && $0.isWanted && !$0.isOver && $0.accepted.result != nil }
    return host.save(
      SavedState(
        lastNumber: lastNumber, jobs: kept.map { SavedState.Job(id: $0.id, spec: $0.spec, controls: $0.controls) }))
  }

  private func wait(for saving: Promise<Void>?) async throws {
    guard let saving, try await !host.waits(for: saving, atMost: FileCalls.maxWait) else { return }
    throw DaemonError(stuckOn: host.statePath.quoted)
  }

  private func confirm(_ saving: Promise<Void>?) async throws {
    do { try await wait(for: saving) } catch {
      throw DaemonError(.failed, "The change is made, but is not saved yet. The daemon keeps trying. \(error)")
    }
  }

  /// Servers go last, so that jobs in their rooms can leave in good order.
  private func stopAll(_ jobs: [SupervisedJob]) async {
    for group in [jobs.filter { $0.spec.kind != .serve }, jobs.filter { $0.spec.kind == .serve }] {
      for stopping in group.map({ job in Task { await job.stop() } }) { await stopping.value }
    }
  }

  /// Whether a job that names no user would take a name that another job has in the same room.
  ///
  /// `reserved` are those of jobs that may not have started yet.
  private func clashes(_ spec: JobSpec, reserved: Set<JobSpec.RoomSeat>) -> Bool {
    guard !spec.namesItsUser else { return false }
    let wanted = spec.seats
    return !reserved.isDisjoint(with: wanted)
      || jobs.contains { $0.isWanted && !$0.isOver && !$0.seats.isDisjoint(with: wanted) }
  }

  @discardableResult
  private func launch(
    _ id: String, _ spec: JobSpec, controls: OutgoingStream.Controls = .init(), isConfigured: Bool = false,
    reserved: Set<JobSpec.RoomSeat> = []
  ) -> SupervisedJob {
    for old in jobs.filter({ $0.isOver && $0.configured == nil }).dropLast(Self.maxEndedJobs) {
      jobs.removeAll { $0 === old }
    }
    let job = SupervisedJob(
      id: id, spec: spec, isConfigured: isConfigured, host: host, budget: budget, events: events)
    job.controls = controls
    job.isNamedAfterID = clashes(spec, reserved: reserved)
    jobs.append(job)
    job.start { [self] in save() }
    return job
  }
}
