import Basics
import PeerJobs
import PeerRuntime
import RoomSignaling

/// What the supervisor needs from the world. The daemon gives it real jobs, time and a file, and tests give it their own.
@ControlActor
protocol JobHost: AnyObject, Sendable {
  var clock: RetryClock { get }
  /// Where the jobs are saved, for messages.
  var statePath: String { get }

  func makeRun(of job: JobSpec.Job, for supervised: SupervisedJob) -> any JobRun
  /// The promise tells how the first try went.
  func save(_ state: SavedState) -> Promise<Void>
}

extension JobHost {
  /// Whether the promise is kept in time.
  func waits(for promise: Promise<Void>, atMost limit: Duration) async throws -> Bool {
    try await race([
      {
        try await promise.value
        return true
      },
      { [clock] in
        try await clock.sleep(limit)
        return false
      },
    ])
  }
}

/// Runs jobs for real. They share sources and servers.
final class DaemonJobHost: JobHost {
  private let sources: SourcePool
  private let servers = ServerPool()
  private let signals = SignalWatch()
  private let store: StateFile
  private let events: EventHub

  init(sources: SourcePool, store: StateFile, events: EventHub) {
    self.sources = sources
    self.store = store
    self.events = events
  }

  var clock: RetryClock { .real }
  var statePath: String { store.path }

  func save(_ state: SavedState) -> Promise<Void> { store.save(state) }

  func makeRun(of job: JobSpec.Job, for supervised: SupervisedJob) -> any JobRun {
    switch signals.joining(job, of: supervised) {
    case .publish(var job):
      job.seat.presence = supervised.presence
      return PublishRun(job, spec: supervised.spec, sources: sources, servers: servers)
    case .record(var job):
      job.seat.presence = supervised.presence
      return RecordRun(job, report: events.reporter(job: supervised.id))
    case .play(var job):
      job.seat.presence = supervised.presence
      return PlayRun(job)
    case .serve(let configuration):
      return ServeRun(configuration)
    }
  }
}
