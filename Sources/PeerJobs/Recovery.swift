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

/// Repeats `attempt` until it returns. It calls its argument once it works.
///
/// The first contact has to succeed, unless `waits`. After that only what retrying cannot help ends it.
func recovering(waits: Bool, _ attempt: (_ works: @escaping @Sendable () -> Void) async throws -> Void) async throws {
  var backoff = Backoff()
  var random = SystemRandomNumberGenerator()
  var mayRetry = waits
  var lastComplaint = ""
  // A failed first contact makes the others leave a dead room, so it is worth repeating for a while.
  let renewalDeadline = Instant.now + .seconds(10)
  while true {
    let workingSince = Promise<Instant>()
    do {
      return try await attempt { workingSince.succeed(.now) }
    } catch let precaution as DeadPipeline where precaution.isOnlySuspected {
      Log.info("\(precaution)")
      mayRetry = true
      try await Task.sleep(for: precaution.pause)
    } catch {
      if let since = try workingSince.result?.get() {
        mayRetry = true
        lastComplaint = ""
        // A connection that falls as soon as it is up does not earn a quick retry.
        if .now - since > .seconds(5) { backoff = Backoff() }
      }
      let awaitsRenewal = error is DeadPipeline && .now < renewalDeadline
      guard mayRetry || awaitsRenewal, !Task.isCancelled, !isFinal(error) else { throw error }
      if "\(error)" != lastComplaint { Log.warning("Trying again. \(error)") }
      lastComplaint = "\(error)"
      Backoff.lastError?.update { $0 = error }
      var wait = backoff.nextWait(at: .now, using: &random)
      if case WHIPError.refused(_, _, _, let asked?) = error { wait = max(wait, asked) }
      if let dead = error as? DeadPipeline { wait = wait.clamped(to: dead.pause...dead.pause * 3) }
      try await Task.sleep(for: wait)
    }
  }
}

private func isFinal(_ error: any Error) -> Bool {
  switch error {
  case RoomError.evicted, RoomError.underscoreInName, RoomError.emptyName, NetworkError.malformedURL,
    NetworkError.unreadableCAFile:
    true
  default: error is RecordingError
  }
}
