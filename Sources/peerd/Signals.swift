import Basics
import Glibc
import Synchronization

enum Signals {
  nonisolated(unsafe) private static let raised = UnsafeMutablePointer<sem_t>.allocate(capacity: 1)

  nonisolated(unsafe) private static var hangUps: UnsafeMutablePointer<sem_t>?

  private static let wasRaised = Atomic(false)

  /// Whether a signal has asked the process to stop.
  static var isTerminating: Bool { wasRaised.load(ordering: .relaxed) }

  /// Takes SIGHUP away from `onTermination`, which has to come later.
  static func takeHangUps() -> AsyncStream<Void> {
    let (stream, sink) = AsyncStream.makeStream(of: Void.self, bufferingPolicy: .bufferingNewest(1))
    hangUps = .allocate(capacity: 1)
    sem_init(hangUps!, 0, 0)
    signal(SIGHUP) { _ in sem_post(Signals.hangUps!) }
    startEssentialThread(named: "hang-ups") {
      while true { if sem_wait(hangUps!) == 0 { sink.yield() } }
    }
    return stream
  }

  /// The first SIGINT, SIGTERM or SIGHUP calls `stop`. A later one ends the process at once.
  static func onTermination(_ stop: @escaping @Sendable () -> Void) {
    sem_init(raised, 0, 0)
    signal(SIGPIPE, SIG_IGN)
    signal(SIGXFSZ, SIG_IGN)  // The write then fails, and can be reported.
    for number in [SIGINT, SIGTERM] + (hangUps == nil ? [SIGHUP] : []) {
      let previous = signal(number) { _ in sem_post(Signals.raised) }
      // Under nohup, a hang-up stays ignored.
      if number == SIGHUP, unsafeBitCast(previous, to: Int.self) == 1 { signal(number, SIG_IGN) }
    }
    startEssentialThread(named: "signals") {
      while sem_wait(raised) != 0 {}
      wasRaised.store(true, ordering: .relaxed)
      stop()
      // `timeout` and shells deliver one signal twice, to the process and to its group.
      let first = Instant.now
      while sem_wait(raised) != 0 || .now - first < .milliseconds(200) {}
      _exit(1)
    }
  }
}
