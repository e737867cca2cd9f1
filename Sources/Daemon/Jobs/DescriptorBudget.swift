import Basics
import PeerRuntime

/// Lets only as many jobs run as the limit on descriptors has room for.
///
/// A job takes most of its descriptors some time after it starts. So a look at how many are free would let in a whole
/// crowd at once, such as the saved jobs.
@ControlActor
final class DescriptorBudget {
  /// A source, a socket for signaling and its TLS, and a connection's sockets and wake-up descriptors.
  private static let perJob = 8

  private var running = 0

  func spend(on job: @ControlActor () async throws -> Void) async throws {
    let maxJobs = max(1, (Descriptors.limit - Descriptors.Use.job.rawValue) / Self.perJob)
    guard running < maxJobs else {
      throw DaemonError(
        .limit,
        "The limit of \(Descriptors.limit) file descriptors has room for \(maxJobs) jobs. "
          + "Stop some, or raise it: LimitNOFILE in systemd, or 'ulimit -n'.")
    }
    try Descriptors.checkRoom(for: .job)
    running += 1
    defer { running -= 1 }
    try await job()
  }
}
