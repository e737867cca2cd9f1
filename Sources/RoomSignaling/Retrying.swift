import Basics

/// Repeats `attempt` until it returns, the task is cancelled, or the policy gives up. This is the one retry loop.
package nonisolated(nonsending) func retrying<Result>(
  _ policy: some RetryPolicy, clock: RetryClock = .real, _ attempt: nonisolated(nonsending) () async throws -> Result
) async throws -> Result {
  var policy = policy
  let firstStart = clock.now()
  var number = 0
  while true {
    let start = clock.now()
    number += 1
    do {
      return try await attempt()
    } catch {
      let failure = FailedAttempt(error: error, number: number, firstStart: firstStart, start: start, end: clock.now())
      guard !Task.isCancelled, let wait = policy.wait(after: failure) else { throw error }
      try await clock.sleep(wait)
    }
  }
}

package protocol RetryPolicy {
  /// How long to wait before the next attempt, or nil to give up.
  mutating func wait(after failure: FailedAttempt) -> Duration?
}

package struct FailedAttempt {
  package let error: any Error
  /// Counted from 1.
  package let number: Int
  /// When the first attempt began.
  package let firstStart: Instant
  package let start: Instant
  package let end: Instant

  /// Since the first attempt began.
  package var elapsed: Duration { end - firstStart }
}

/// Waits the same time after each failure that `isWorthRetrying` picks.
package struct SteadyRetries: RetryPolicy {
  private let interval: Duration
  private let isWorthRetrying: (FailedAttempt) -> Bool

  package init(every interval: Duration, when isWorthRetrying: @escaping (FailedAttempt) -> Bool) {
    self.interval = interval
    self.isWorthRetrying = isWorthRetrying
  }

  package func wait(after failure: FailedAttempt) -> Duration? { isWorthRetrying(failure) ? interval : nil }
}

/// The time as the retry loop sees it. A test moves it by hand.
package struct RetryClock: Sendable {
  package static let real = RetryClock(now: { .now }, sleep: { try await Task.sleep(for: $0) })

  package let now: @Sendable () -> Instant
  package let sleep: @Sendable (Duration) async throws -> Void

  package init(now: @escaping @Sendable () -> Instant, sleep: @escaping @Sendable (Duration) async throws -> Void) {
    self.now = now
    self.sleep = sleep
  }
}
