import Basics
import Synchronization

/// The loops that the process's connections share.
extension MediaLoop {
  package static let threadRange = 1...64
  private static let threadsVariable = "PEERD_MEDIA_THREADS"

  /// The other half of the processors is left for codecs and the kernel.
  package static var defaultThreadCount: Int { (ProcessorLimit.count / 2).clamped(to: threadRange) }

  /// Fixed by `useThreads`, or else by the first use of the pool.
  private static let threadCount = Mutex<Int?>(nil)

  package static let pool = (0..<poolSize()).map { MediaLoop(threadName: "media-\($0)") }

  /// Sets the size of the pool. Call it before the first connection is made.
  package static func useThreads(_ count: Int) throws(MediaThreadsError) {
    guard threadRange.contains(count) else { throw .outOfRange(count) }
    let fixed = fixThreadCount(count)
    guard fixed == count else { throw .alreadyFixed(fixed) }
  }

  /// The count that `useThreads` gave comes first, and then the environment's.
  private static func poolSize() -> Int {
    if let count = threadCount.withLock({ $0 }) { return count }
    guard let text = environment(threadsVariable) else { return fixThreadCount(defaultThreadCount) }
    if let count = Int(text), threadRange.contains(count) { return fixThreadCount(count) }
    Log.warning(
      "\(threadsVariable) is ignored, since it is \(text.quoted). Set it to a number from \(threadRange.lowerBound) to "
        + "\(threadRange.upperBound).")
    return fixThreadCount(defaultThreadCount)
  }

  private static func fixThreadCount(_ wanted: Int) -> Int {
    threadCount.withLock { count in
      count = count ?? wanted
      return count ?? wanted
    }
  }
}

package enum MediaThreadsError: DescribedError, Equatable {
  case outOfRange(Int)
  case alreadyFixed(Int)

  package var description: String {
    switch self {
    case .outOfRange(let count):
      "Media cannot run on \(count) threads. Use \(MediaLoop.threadRange.lowerBound) to "
        + "\(MediaLoop.threadRange.upperBound)."
    case .alreadyFixed(let count):
      "The number of media threads is already \(count). Restart the process to change it."
    }
  }
}
