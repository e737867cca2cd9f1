import Basics
import CMedia
import Glibc
import Synchronization

/// A thread around epoll, on which connections live. It is also the executor of their actors.
///
/// Only `post` and `enqueue` may be called from other threads. A loop with a thread runs for the life of the process.
package final class MediaLoop: SerialExecutor, @unchecked Sendable {
  private enum Work: Sendable {
    case job(UnownedJob)
    case closure(@Sendable () -> Void)
  }

  private let epoll = epoll_create1(Int32(EPOLL_CLOEXEC))
  private let wakeUpEvent = eventfd(0, Int32(EFD_CLOEXEC | EFD_NONBLOCK))
  private let inbox = Mutex<(work: [Work], isAsleep: Bool)>(([], false))
  private let thread = Atomic<pthread_t>(0)
  /// By descriptor.
  private var watchers: [(any LoopWatcher)?] = []
  private var watcherCount = 0
  private var endOfTurnTasks = Queue<EndOfTurnTask>()
  /// Set only for a loop that is turned by hand.
  private var manualTime: Instant?
  var timers = TimerHeap()
  let meter = LoadMeter()
  package private(set) lazy var batcher = AudioAlignedBatcher(on: self)
  /// For whoever is running on the loop. Nothing stays in it from one piece of work to the next.
  package let scratch = UnsafeMutableRawBufferPointer.allocate(byteCount: 64 << 10, alignment: 16)
  /// The same, for the packet that is being read or written. One that all share stays in the processor's cache.
  package var packet: [UInt8] = []

  /// Whether it has more than a few connections, each of which has a socket and a wake-up descriptor at least.
  package var isCrowded: Bool { watcherCount > 16 }

  /// The time that the loop's timers go by.
  package var now: Instant { manualTime ?? .now }

  init(threadName: String) {
    precondition(epoll >= 0 && wakeUpEvent >= 0, "No event loop could be made. Raise the limit on open files.")
    shim_epoll_watch(epoll, EPOLL_CTL_ADD, wakeUpEvent, EPOLLIN.rawValue)
    startEssentialThread(named: threadName) { self.run() }
  }

  /// A loop with no thread, whose clock stands still. Nothing runs on it until `turn(until:)` is called.
  package init(manualFrom start: Instant) { manualTime = start }

  deinit {
    close(epoll)
    close(wakeUpEvent)
    scratch.deallocate()
  }

  /// Runs a manual loop's work and timers on the caller's thread, up to `end` or until nothing is due. It reads no socket.
  package func turn(until end: Instant? = nil) {
    precondition(manualTime != nil, "A loop with a thread turns by itself")
    thread.store(pthread_self(), ordering: .relaxed)
    let end = max(end ?? now, now)
    var work: [Work] = []
    while true {
      takeInbox(into: &work)
      finishTurn(running: &work)
      guard inbox.withLock({ $0.work.isEmpty }) else { continue }
      guard let deadline = timers.nextDeadline, deadline <= end else { break }
      manualTime = max(now, deadline)
    }
    manualTime = end
  }

  package func post(_ work: @escaping @Sendable () -> Void) { submit(.closure(work)) }
  package func enqueue(_ job: consuming ExecutorJob) { submit(.job(UnownedJob(job))) }

  /// Runs the task, once, when everything else that this wake-up brought has run.
  package func schedule(_ task: EndOfTurnTask) {
    guard !task.isDue else { return }
    task.isDue = true
    endOfTurnTasks.append(task)
  }

  package func checkIsolated() {
    precondition(thread.load(ordering: .relaxed) == pthread_self(), "Used off its media loop")
  }

  private func submit(_ work: Work) {
    let wasAsleep = inbox.withLock { inbox in
      inbox.work.append(work)
      defer { inbox.isAsleep = false }
      return inbox.isAsleep
    }
    if wasAsleep { eventfd_write(wakeUpEvent, 1) }
  }

  func watch(_ descriptor: Int32, events: UInt32, for watcher: any LoopWatcher) {
    guard descriptor >= 0 else { return }  // As for poll(2), this means none.
    watchers += repeatElement(nil, count: max(0, Int(descriptor) + 1 - watchers.count))
    if watchers[Int(descriptor)] == nil { watcherCount += 1 }
    watchers[Int(descriptor)] = watcher
    if shim_epoll_watch(epoll, EPOLL_CTL_MOD, descriptor, events) != 0 {
      shim_epoll_watch(epoll, EPOLL_CTL_ADD, descriptor, events)
    }
  }

  /// A closed descriptor's number may already belong to another watcher, whose watch has to stay.
  func unwatch(_ descriptor: Int32, for watcher: any LoopWatcher) {
    guard descriptor >= 0, watchers[Int(descriptor)] === watcher else { return }
    watchers[Int(descriptor)] = nil
    watcherCount -= 1
    shim_epoll_watch(epoll, EPOLL_CTL_DEL, descriptor, 0)
  }

  private func run() {
    thread.store(pthread_self(), ordering: .relaxed)
    var ready = [ShimReadiness](repeating: ShimReadiness(), count: Int(SHIM_EPOLL_BATCH))
    var work: [Work] = []
    var woken: [any LoopWatcher] = []
    meter.start()
    while true {
      let isIdle = inbox.withLock { inbox in
        inbox.isAsleep = inbox.work.isEmpty
        return inbox.isAsleep
      }
      let count = shim_epoll_wait(epoll, &ready, isIdle ? millisecondsToNextTimer : 0)
      takeInbox(into: &work)
      for event in ready.prefix(max(0, Int(count))) {
        if event.descriptor == wakeUpEvent {
          var wakeUps: eventfd_t = 0
          eventfd_read(wakeUpEvent, &wakeUps)
        } else if let watcher = watchers[Int(event.descriptor)], watcher.record(event) {
          woken.append(watcher)
        }
      }
      for watcher in woken { watcher.dispatch() }
      woken.removeAll(keepingCapacity: true)
      finishTurn(running: &work)
    }
  }

  /// `work` is empty. Swapping it in lets both arrays keep their storage.
  private func takeInbox(into work: inout [Work]) {
    inbox.withLock { inbox in
      inbox.isAsleep = false
      swap(&inbox.work, &work)
    }
  }

  private func finishTurn(running work: inout [Work]) {
    for item in work {
      switch item {
      case .job(let job): job.runSynchronously(on: asUnownedSerialExecutor())
      case .closure(let closure): closure()
      }
    }
    work.removeAll(keepingCapacity: true)
    for timer in timers.takeDue(at: now) { timer.fire() }
    while let task = endOfTurnTasks.popFirst() {
      task.isDue = false
      task.work()
    }
  }

  private var millisecondsToNextTimer: Int32 {
    guard let deadline = timers.nextDeadline else { return -1 }
    let now = Instant.now
    return deadline <= now ? 0 : Int32(clamping: ((deadline - now).inNanoseconds + 999_999) / 1_000_000)
  }
}
