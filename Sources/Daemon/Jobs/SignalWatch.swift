import PeerJobs
import PeerRuntime

/// Lets the daemon's recorders know which of its publishers send a card, because their source has no signal.
@ControlActor
final class SignalWatch {
  private struct Publisher {
    weak var job: SupervisedJob?
  }

  private var publishers: [Publisher] = []

  /// Call it for each job that is about to run, and run the one that it returns.
  func joining(_ job: JobSpec.Job, of supervised: SupervisedJob) -> JobSpec.Job {
    publishers.removeAll { $0.job == nil || $0.job === supervised }
    if case .publish = job { publishers.append(Publisher(job: supervised)) }
    guard case .record(var record) = job, let own = supervised.seats.first else { return job }
    record.lacksSignal = { [self] user in
      lacksSignal(at: JobSpec.RoomSeat(server: own.server, room: own.room, user: user))
    }
    return .record(record)
  }

  private func lacksSignal(at seat: JobSpec.RoomSeat) -> Bool {
    let publisher = publishers.lazy.compactMap(\.job).first { !$0.isOver && $0.seats.contains(seat) }
    return publisher?.publication?.lacksSignal == true
  }
}
