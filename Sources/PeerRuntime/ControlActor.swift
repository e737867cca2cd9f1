import Basics
import CMedia
import Glibc
import Synchronization

/// The one thread that runs libsoup and signaling, around a plain GLib main loop.
@globalActor
public actor ControlActor {
  /// The one instance.
  public static let shared = ControlActor()

  private let executor = ControlExecutor()

  /// Runs its jobs on the control thread.
  public nonisolated var unownedExecutor: UnownedSerialExecutor { executor.asUnownedSerialExecutor() }

  /// For C callbacks, which GLib makes on the control thread.
  package static func assumeIsolated<Result: Sendable>(_ body: @ControlActor () -> Result) -> Result {
    shared.executor.checkIsolated()
    return withoutActuallyEscaping(body) { unsafeBitCast($0, to: (() -> Result).self)() }
  }
}

private final class ControlExecutor: SerialExecutor, @unchecked Sendable {  // GLib locks the context itself.
  /// GLib starts these with its first `GTask`, and ends the process if it cannot. So they are started here.
  private static let glibThreads = 2

  private let context: OpaquePointer = g_main_context_new()
  private let jobs = Mutex<[UnownedJob]>([])

  init() {
    signal(SIGPIPE, SIG_IGN)
    startEssentialThread(named: "control", leavingSpare: Self.glibThreads) { self.run() }
    g_type_class_ref(g_task_get_type())
  }

  func enqueue(_ job: consuming ExecutorJob) {
    let job = UnownedJob(job)
    jobs.withLock { $0.append(job) }
    g_main_context_wakeup(context)
  }

  func checkIsolated() { precondition(g_main_context_is_owner(context) != 0, "Used off the control thread") }

  private func run() {
    g_main_context_push_thread_default(context)
    while true {
      let due = jobs.withLock { jobs in
        defer { jobs = [] }
        return jobs
      }
      for job in due { job.runSynchronously(on: asUnownedSerialExecutor()) }
      g_main_context_iteration(context, 1)
    }
  }
}
