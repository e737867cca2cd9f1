import Basics

/// Additive increase and multiplicative decrease of the path's limit (draft-ietf-rmcat-gcc-02 §5.5).
///
/// Unlike GCC's, it starts with no limit, so that a good path has a good picture at once and a copy stays a copy.
struct RateControl {
  /// Sound and the smallest picture need this much.
  static let minRate = 50_000.0
  /// The share of the delivered rate that is given up on overuse, at `referenceRate`. It is the draft's 15% at 700 kbit/s.
  private static let backoff = 0.18
  private static let referenceRate = 1_000_000.0
  private static let backoffRange = 0.08...0.23
  /// Of a rate that a probe got through. One that is a tenth too fast can pass.
  private static let probedShare = 0.88
  /// In a second. It is the same for every round trip, unlike the draft's, so that near and far flows share evenly.
  private static let additiveIncrease = 65_000.0
  /// The most that the additive increase may be of a low rate in a second, below and above the known capacity.
  private static let maxGrowth = (below: 0.25, above: 0.14)
  /// In a second, once the known capacity has been passed. It is what a path without probing has to climb by.
  private static let openGrowth = 0.2
  /// How far above the known capacity the limit has to be for that to count as outdated.
  private static let capacityMargin = (share: 0.15, rate: 85_000.0)
  /// TCP adds one segment to its window in each round trip (RFC 5681 §3.1).
  private static let segmentBits = 1500.0 * 8
  /// In a second. CUBIC does not slow down with the round trip (RFC 9438 §3.3).
  private static let minIncreaseBesideTCP = 50_000.0

  /// In bits per second, with every header counted.
  private(set) var limit: Double?
  private(set) var lastDecrease = Instant.zero
  /// What got through when the path was last full.
  private var capacity: Double?

  /// Whether the path has taken clearly more than when it was last full.
  var isCapacityOutdated: Bool {
    guard let limit, let capacity else { return false }
    return limit - capacity > max(capacity * Self.capacityMargin.share, Self.capacityMargin.rate)
  }

  /// What to send on a path that has just been full at `capacity`. Larger flows give up a larger share, which evens
  /// flows out sooner.
  static func rate(below capacity: Double) -> Double {
    capacity * (1 - (backoff * (capacity / referenceRate).squareRoot()).clamped(to: backoffRange))
  }

  mutating func decrease(to rate: Double, capacity: Double, at now: Instant) {
    limit = max(Self.minRate, min(limit ?? rate, rate))
    self.capacity = capacity
    lastDecrease = now
  }

  /// For a rate that is known to be good, or that a decrease should not have left. Nil lifts the limit.
  mutating func raise(to rate: Double?) {
    guard let current = limit else { return }
    limit = rate.map { max($0, current) }
  }

  mutating func probed(_ result: Prober.Result, at now: Instant) {
    raise(to: result.rate * Self.probedShare)
    // The probe's own queue needs no further decrease.
    if result.isCapacity { decrease(to: result.rate * Self.probedShare, capacity: result.rate, at: now) }
  }

  mutating func increase(over seconds: Double) {
    guard let current = limit else { return }
    let maxGrowth = current < capacity ?? 0 ? Self.maxGrowth.below : Self.maxGrowth.above
    let additive = min(Self.additiveIncrease, current * maxGrowth)
    limit = current + seconds * max(additive, isCapacityOutdated ? current * Self.openGrowth : 0)
  }

  /// As fast as TCP's congestion avoidance would.
  mutating func increaseLikeTCP(over seconds: Double, roundTrip: Double) {
    guard let current = limit else { return }
    let increase = max(Self.segmentBits / (roundTrip * roundTrip), Self.minIncreaseBesideTCP)
    limit = current + seconds * min(increase, current * Self.openGrowth)
  }
}
