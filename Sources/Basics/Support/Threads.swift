import Glibc
import Synchronization

package let processorCount = max(1, sysconf(Int32(_SC_NPROCESSORS_ONLN)))

/// Left for GLib and Swift's runtime, which start threads as they go and stall when they cannot.
package let spareThreads = 2 + min(processorCount, 16)

/// A limit on memory counts each stack in full, and the system's default is 8 MiB.
package let defaultStackSize = 2 << 20
/// For a thread that makes only shallow calls.
package let smallStackSize = 256 << 10

/// The system would not start a thread.
package struct ThreadError: DescribedError, Equatable {
  package let name: String
  package let code: Int32

  package var description: String {
    "The task limit leaves no thread for \(name.quoted) (\(systemMessage(code))). "
      + "Run fewer jobs, or raise the limit: TasksMax in systemd, --pids-limit in Docker, or 'ulimit -u'."
  }
}

/// Runs `body` on a new, detached thread, if `spare` more could be started after it.
package func startThread(
  named name: String, leavingSpare spare: Int = spareThreads, stackSize: Int = defaultStackSize,
  _ body: @escaping @Sendable () -> Void
) throws(ThreadError) {
  let start = ThreadStart(name: name) { [job = Log.job] in Log.$job.withValue(job, operation: body) }
  let status = withIdleThreads(spare) { start.create(stackSize: stackSize) }
  guard status == 0 else { throw ThreadError(name: name, code: status) }
}

/// For the few threads that nothing works without. If there is none to be had, the process ends with an error.
package func startEssentialThread(
  named name: String, leavingSpare spare: Int = 0, stackSize: Int = defaultStackSize,
  _ body: @escaping @Sendable () -> Void
) {
  do {
    // It outlives the job that happened to need it first.
    try Log.$job.withValue(nil) { try startThread(named: name, leavingSpare: spare, stackSize: stackSize, body) }
  } catch {
    Log.error("\(error)")
    Log.flush()
    _exit(1)
  }
}

/// Runs a blocking call on a thread of its own. Cancelling the task ends the wait, and leaves the call to run on.
///
/// For a call that touches a file, see `FileCalls`.
package func onThread<Value: Sendable>(named name: String, _ call: @escaping @Sendable () throws -> Value) async throws
  -> Value
{
  let outcome = Promise<Value>()
  // It leaves fewer spare than a job's threads do, so that requests still work once jobs are refused.
  try startThread(named: name, leavingSpare: spareThreads - 2) { outcome.settle(Result(catching: call)) }
  return try await outcome.value
}

private final class ThreadStart {
  private let name: String
  private let body: @Sendable () -> Void

  init(name: String, body: @escaping @Sendable () -> Void) {
    self.name = name
    self.body = body
  }

  /// Returns zero, or an `errno` value.
  func create(stackSize: Int) -> Int32 {
    var thread = pthread_t()
    let retained = Unmanaged.passRetained(self)
    let status = createThread(&thread, stackSize: stackSize, argument: retained.toOpaque()) { pointer in
      Unmanaged<ThreadStart>.fromOpaque(pointer!).takeRetainedValue().run()
      return nil
    }
    if status == 0 { pthread_detach(thread) } else { retained.release() }
    return status
  }

  private func run() {
    let comm = open("/proc/thread-self/comm", O_WRONLY | O_CLOEXEC)
    if comm >= 0 {
      writeAll(name, to: comm)
      close(comm)
    }
    body()
  }
}

private func createThread(
  _ thread: inout pthread_t, stackSize: Int, argument: UnsafeMutableRawPointer,
  _ start: @convention(c) (UnsafeMutableRawPointer?) -> UnsafeMutableRawPointer?
) -> Int32 {
  var attributes = pthread_attr_t()
  pthread_attr_init(&attributes)
  defer { pthread_attr_destroy(&attributes) }
  pthread_attr_setstacksize(&attributes, stackSize)
  return pthread_create(&thread, &attributes, start, argument)
}

/// One caller probes at a time. Otherwise the idle threads of one could make another fail.
private let threadCreation = Mutex(())

/// Calls `create` while `count` idle threads exist. Returns its status, or that of the idle thread that failed.
///
/// Only starting threads tells how many are left, since the limits of the user and of each cgroup count other processes.
private func withIdleThreads(_ count: Int, _ create: () -> Int32) -> Int32 {
  threadCreation.withLock { _ in
    let release = UnsafeMutablePointer<sem_t>.allocate(capacity: 1)
    sem_init(release, 0, 0)
    var held: [pthread_t] = []
    defer {
      for _ in held { sem_post(release) }
      for thread in held { pthread_join(thread, nil) }
      sem_destroy(release)
      release.deallocate()
    }
    for _ in 0..<count {
      var thread = pthread_t()
      let status = createThread(&thread, stackSize: smallStackSize, argument: release) { release in
        while sem_wait(release!.assumingMemoryBound(to: sem_t.self)) != 0 {}
        return nil
      }
      guard status == 0 else { return status }
      held.append(thread)
    }
    return create()
  }
}
