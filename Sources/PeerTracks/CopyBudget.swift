import Basics
import RTP

/// Decides whether the path carries a source's own stream, so that it can be copied.
package struct CopyBudget: Sendable {
  private static let maxWait = Duration.seconds(1)

  private var source = RateMeter(window: .seconds(4))
  private var tooNarrowSince: Instant?
  package private(set) var allowsCopying = true
  package private(set) var sourceRate: Int?

  package init() {}

  package mutating func offered(bytes: Int, limit: Int?, at now: Instant) {
    source.add(8 * bytes, at: now)
    sourceRate = source.perSecond(at: now)
    let share = limit.flatMap { limit in sourceRate.map { Double(limit) / Double(max($0, 1)) } } ?? .infinity
    tooNarrowSince = share < 0.85 ? tooNarrowSince ?? now : nil
    if let tooNarrowSince, now - tooNarrowSince > Self.maxWait {
      allowsCopying = false
    } else if share > 1.1 {
      allowsCopying = true
    }
  }
}
