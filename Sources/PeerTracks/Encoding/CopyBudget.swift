import Basics
import RTP

/// Measures whether the path carries a source's own video. It is one of `CopyChoice`'s inputs.
struct CopyBudget: Sendable {
  /// The path is too narrow once it has taken less than this share of the source's rate for `maxShortfall`.
  private static let narrowShare = 0.85
  private static let maxShortfall = Duration.seconds(1)
  /// It is wide enough again above this share. The gap between the two keeps the verdict from flapping.
  private static let wideShare = 1.1

  private var source = RateMeter(window: .seconds(4))
  private var tooNarrowSince: Instant?
  private(set) var allowsCopying = true
  /// In bits per second.
  private(set) var sourceRate: Int?

  mutating func offered(bytes: Int, limit: Int?, at now: Instant) {
    source.add(8 * bytes, at: now)
    sourceRate = source.perSecond(at: now)
    let share = limit.flatMap { limit in sourceRate.map { Double(limit) / Double(max($0, 1)) } } ?? .infinity
    tooNarrowSince = share < Self.narrowShare ? tooNarrowSince ?? now : nil
    if let tooNarrowSince, now - tooNarrowSince > Self.maxShortfall {
      allowsCopying = false
    } else if share > Self.wideShare {
      allowsCopying = true
    }
  }
}
