import Basics
import MediaIO
import PeerNet
import RoomSignaling

/// Spaces attempts to reconnect: doubling, with jitter so that a crowd does not return in step.
package struct Backoff {
  /// Gets the reason why this task's last attempt failed. Swift 6.3 miscompiles a task-local closure.
  @TaskLocal package static var lastError: Monitor<(any Error)?>?

  private var firstFailure: Instant?
  private var ceiling = Duration.milliseconds(125)

  package init() {}

  /// At most 3 s for the first minute, and 15 s after that.
  package mutating func nextWait(at now: Instant, using random: inout some RandomNumberGenerator) -> Duration {
    let since = firstFailure ?? now
    firstFailure = since
    ceiling = min(ceiling * 2, .seconds(now - since < .seconds(60) ? 3 : 15))
    return ceiling * Double.random(in: 0.5...1, using: &random)
  }
}

/// Repeats `attempt` until it returns. It calls `markWorking` once it works.
///
/// The first contact has to succeed, unless `waits`. After that only what retrying cannot help ends it.
nonisolated(nonsending) func recovering(
  waits: Bool, clock: RetryClock,
  _ attempt: nonisolated(nonsending) (_ markWorking: @escaping @Sendable () -> Void) async throws -> Void
) async throws {
  let policy = Reconnection(mayRetry: waits)
  try await retrying(policy, clock: clock) {
    let workingSince = Promise<Instant>()
    policy.workingSince = workingSince
    try await attempt { workingSince.succeed(clock.now()) }
  }
}

/// When a job tries its server again.
private final class Reconnection: RetryPolicy {
  /// A connection that falls sooner than this does not earn a quick retry.
  private static let minStableTime = Duration.seconds(5)
  /// A failed first contact makes the others leave a dead room, so it is worth repeating for this long.
  private static let maxWaitForNewPipeline = Duration.seconds(10)

  /// Of the latest attempt.
  var workingSince = Promise<Instant>()
  private var mayRetry: Bool
  private var backoff = Backoff()
  private var random = SystemRandomNumberGenerator()
  private var lastWarning = ""

  init(mayRetry: Bool) { self.mayRetry = mayRetry }

  func wait(after failure: FailedAttempt) -> Duration? {
    let error = failure.error
    let deadPipeline = error as? DeadPipeline
    if let deadPipeline, deadPipeline.isOnlySuspected {
      Log.info("\(deadPipeline)")
      mayRetry = true
      return deadPipeline.pause
    }
    if case .success(let since) = workingSince.result {
      mayRetry = true
      lastWarning = ""
      if failure.end - since > Self.minStableTime { backoff = Backoff() }
    }
    let awaitsNewPipeline = deadPipeline != nil && failure.elapsed < Self.maxWaitForNewPipeline
    guard mayRetry || awaitsNewPipeline, !Self.isFinal(error) else { return nil }
    if "\(error)" != lastWarning { Log.warning("Trying again. \(error)") }
    lastWarning = "\(error)"
    Backoff.lastError?.update { $0 = error }

    let wait = backoff.nextWait(at: failure.end, using: &random)
    if case WHIPError.refused(_, _, _, let retryAfter?) = error { return max(wait, retryAfter) }
    return deadPipeline.map { wait.clamped(to: $0.pause...$0.pause * 3) } ?? wait
  }

  private static func isFinal(_ error: any Error) -> Bool {
    switch error {
    case RoomError.emptyName, NetworkError.malformedURL, NetworkError.unreadableCAFile: true
    case let error as SinkError: error.isFinal
    default: error is RecordingError || isStandingRefusal(error)
    }
  }
}

/// Whether the server would refuse the job again, however often it were started.
package func isStandingRefusal(_ error: any Error) -> Bool {
  switch error {
  case RoomError.evicted, RoomError.underscoreInName, SessionError.oneStreamOnly: true
  case is OnDemandError, is MistakenServer: true
  default: false
  }
}
