import Basics
import CSystem
import PeerRuntime

/// glibc keeps what a thread has freed for that thread, so the encoders of ended jobs would stay resident.
@ControlActor
enum Heap {
  /// Lets the job's threads finish, and gathers jobs that end together.
  private static let delay = Duration.seconds(2)
  private static var isTrimDue = false

  /// Gives free memory back to the system.
  static func trimSoon() {
    guard !isTrimDue else { return }
    isTrimDue = true
    Task {
      try? await Task.sleep(for: delay)
      isTrimDue = false
      _ = try? await onThread(named: "trim") { malloc_trim(0) }
    }
  }
}
