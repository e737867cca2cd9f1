import Basics

/// Compares the delay trend with an adaptive threshold (draft-ietf-rmcat-gcc-02 §5.4).
struct OveruseDetector {
  enum Usage { case normal, overuse, underuse }

  // The threshold and its adaptation are those of libwebrtc's `TrendlineEstimator`.
  private static let trendGain = 240.0
  private static let initialThreshold = 12.5
  private static let thresholdRange = 6.0...600
  /// Per millisecond.
  private static let upwardGain = 0.0087
  private static let downwardGain = 0.039
  private static let maxAdaptedExcess = 15.0
  private static let maxStepMilliseconds = 100.0

  private(set) var usage = Usage.normal
  private var threshold = initialThreshold
  private var wasAboveThreshold = false
  private var lastUpdate: Instant?

  /// Call it once for each packet group.
  mutating func update(trend: Double, at now: Instant) {
    let signal = trend * Self.trendGain
    let isAboveThreshold = signal > threshold
    usage = isAboveThreshold && wasAboveThreshold ? .overuse : signal < -threshold ? .underuse : .normal
    wasAboveThreshold = isAboveThreshold

    let step = (now - (lastUpdate ?? now)).inMilliseconds.clamped(to: 0...Self.maxStepMilliseconds)
    lastUpdate = now
    let excess = abs(signal) - threshold
    // A spike is a change of the path, and not noise to get used to.
    guard excess <= Self.maxAdaptedExcess else { return }
    let share = min(1, (excess < 0 ? Self.downwardGain : Self.upwardGain) * step)
    threshold = (threshold + share * excess).clamped(to: Self.thresholdRange)
  }
}
