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

  let sources = SourcePool()
  private(set) var jobs: [SupervisedJob] = []
  private let events: EventHub
  private let store: StateFile
  private let budget = DescriptorBudget()
  private var lastNumber = 0
  private var isStopping = false

  init(events: EventHub, store: StateFile) { (self.events, self.store) = (events, store) }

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
      _ = try await within(Self.trial) { try await job.accepted.value }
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
    for (id, spec) in configured where !isStopping && !jobs.contains(where: { $0.id == id }) {
      launch(id, spec, isConfigured: true).accepted.succeed(())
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

  /// For a change that has already been made.
  func saveChange() async throws { try await confirm(save()) }

  /// Nil once the daemon is stopping, since the jobs that it ends are to come back.
  @discardableResult
  private func save() -> Promise<Void>? {
    guard !isStopping else { return nil }
    let kept = jobs.filter { $0.configured == nil && $0.isWanted && !$0.isOver && $0.accepted.result != nil }
    return store.save(
      SavedState(
        lastNumber: lastNumber, jobs: kept.map { SavedState.Job(id: $0.id, spec: $0.spec, controls: $0.controls) }))
  }

  private func wait(for saving: Promise<Void>?) async throws {
    guard let saving, try await within(FileCalls.maxWait, { try await saving.value }) == nil else { return }
    throw DaemonError(stuckOn: store.path.quoted)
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

  @discardableResult
  private func launch(_ id: String, _ spec: JobSpec, controls: Playout.Controls = .init(), isConfigured: Bool = false)
    -> SupervisedJob
  {
    for old in jobs.filter({ $0.isOver && $0.configured == nil }).dropLast(Self.maxEndedJobs) {
      jobs.removeAll { $0 === old }
    }
    let job = SupervisedJob(
      id: id, spec: spec, isConfigured: isConfigured, sources: sources, budget: budget, events: events)
    job.controls = controls
    jobs.append(job)
    job.start { [self] in save() }
    return job
  }
}
