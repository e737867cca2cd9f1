import Basics
import Synchronization

/// Runs one codec's work in order, on a pool with a thread for each processor.
///
/// `State` never leaves the worker, so it need not be `Sendable`.
package final class CodecWorker<State: AnyObject>: @unchecked Sendable {
  package typealias Job = @Sendable (State) -> Void

  private let state: State
  private let jobs = Mutex(Queue<Job>())

  package init(_ state: sending State) { self.state = state }

  /// Returns false, and drops the job, if `limit` jobs are already waiting or running.
  @discardableResult
  package func submit(limit: Int, _ job: @escaping Job) -> Bool {
    let ahead = jobs.withLock { jobs in
      defer { if jobs.count < limit { jobs.append(job) } }
      return jobs.count
    }
    if ahead == 0 { CodecPool.run(runFirst) }
    return ahead < limit
  }

  /// One job at a time, so that a busy worker cannot keep a thread from the others.
  @Sendable private func runFirst() {
    jobs.withLock { $0.first }?(state)
    let hasMore = jobs.withLock { jobs in
      jobs.popFirst()
      return !jobs.isEmpty
    }
    if hasMore { CodecPool.run(runFirst) }
  }
}

private enum CodecPool {
  /// Holds at most one entry for each worker.
  private static let ready = {
    let ready = Monitor(Queue<@Sendable () -> Void>())
    for index in 0..<max(2, processorCount) {
      startEssentialThread(named: "codec-\(index)") {
        while let work = ready.wait(for: { $0.popFirst() }) { work() }
      }
    }
    return ready
  }()

  static func run(_ work: @escaping @Sendable () -> Void) { ready.update(wakingAll: false) { $0.append(work) } }
}
