import Basics
import PeerJobs
import RoomSignaling

/// When a job that has failed is started again: after 1 s, doubling to 30 s. It logs each new cause once.
struct RestartPolicy: RetryPolicy {
  private static let firstWait = Duration.seconds(1)
  private static let maxWait = Duration.seconds(30)

  /// A job that fails before it is accepted is refused instead.
  private let accepted: Promise<Void>
  private var nextWait = Self.firstWait
  private var lastCause = ""

  init(accepted: Promise<Void>) { self.accepted = accepted }

  mutating func wait(after failure: FailedAttempt) -> Duration? {
    guard accepted.result != nil else { return nil }
    let cause = explanation(of: failure.error)
    guard !isStandingRefusal(failure.error) else {
      Log.error(cause)
      return nil
    }
    // A job that has run for a while starts afresh.
    if failure.end - failure.start > Self.maxWait { self = RestartPolicy(accepted: accepted) }
    if cause != lastCause { Log.error("The job failed, and will be started again. \(cause)") }
    lastCause = cause
    defer { nextWait = min(nextWait * 2, Self.maxWait) }
    return nextWait
  }
}
