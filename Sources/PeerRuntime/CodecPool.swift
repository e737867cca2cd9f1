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
  ///
  /// A job that `isBrief` runs on the caller's thread if none is ahead of it, since waking the pool would cost more.
  @discardableResult
  package func submit(limit: Int, isBrief: Bool = false, _ job: @escaping Job) -> Bool {
    let ahead = jobs.withLock { jobs in
      defer { if jobs.count < limit { jobs.append(job) } }
      return jobs.count
    }
    if ahead == 0 { isBrief ? runFirst() : CodecPool.run(runFirst) }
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

enum CodecPool {
  /// Holds at most one entry for each worker.
  private static let ready = Monitor(Queue<@Sendable () -> Void>())

  static let startFirstThread: Void = startEssentialThread(named: "codec-0", work)

  private static let startOtherThreads: Void = Log.$job.withValue(nil) {
    do {
      for index in 1..<max(2, ProcessorLimit.count) { try startThread(named: "codec-\(index)", work) }
    } catch {
      Log.warning("Fewer threads than usual will encode and decode. \(error)")
    }
  }

  static func run(_ work: @escaping @Sendable () -> Void) {
    startFirstThread
    startOtherThreads
    ready.update(wakingAll: false) { $0.append(work) }
  }

  @Sendable private static func work() {
    while let work = ready.wait(for: { $0.popFirst() }) { work() }
  }
}
