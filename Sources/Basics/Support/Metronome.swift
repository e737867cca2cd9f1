/// Calls a function at even intervals, on a thread of its own, until it is stopped.
package final class Metronome: Sendable {
  /// Ticks that are missed are made up for, unless the thread is further behind than this.
  private static let maxLag = Duration.milliseconds(500)

  private let isStopped = Monitor(false)

  /// `tick` is given the time at which it was due.
  package init(named name: String, every interval: Duration, _ tick: @escaping @Sendable (Instant) -> Void)
    throws(ThreadError)
  {
    try startThread(named: name) { [isStopped] in
      var due = Instant.now
      while isStopped.wait(until: due, for: { $0 ? true : nil }) == nil {
        tick(due)
        due += interval
        if .now - due > Self.maxLag { due = .now }
      }
    }
  }

  deinit { stop() }

  /// A tick that is under way runs to its end.
  package func stop() { isStopped.update { $0 = true } }
}
