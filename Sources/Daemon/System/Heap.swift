import Basics
import CSystem
import PeerRuntime

/// glibc keeps what a thread has freed for that thread, so encoders and decoders that are gone would stay resident.
@ControlActor
enum Heap {
  /// Lets the job's threads finish, and gathers jobs that end together.
  private static let delay = Duration.seconds(2)
  /// A job also frees them while it runs, as when a camera's own key frame ends the encoding for a new viewer.
  private static let interval = Duration.seconds(8)
  private static var isTrimDue = false

  /// Until the task is cancelled.
  static func keepTrimming() async throws {
    while true {
      try await Task.sleep(for: interval)
      trimSoon()
    }
  }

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
