import Basics

/// Bounds the rate on a path that drops instead of queueing (draft-ietf-rmcat-gcc-02 §6).
///
/// As in libwebrtc's `LossBasedBweV2`, loss that a path has at any rate does not count. Here it is found by trial: the
/// rate is lowered, and the loss stays.
struct LossBasedBound {
  enum Verdict {
    /// Go down to what gets through.
    case overloaded
    /// The same, to find out whether the rate is the cause. It has the rate that got through meanwhile, if that is known.
    case trial(deliveredRate: Double?)
    /// The trial has shown that the rate was not the cause.
    case inherent
    case acceptable
  }

  private struct Observation {
    var received = 0
    var lost = 0
    var lostWithQueue = 0
    var bits = 0
    var firstSent: Instant?

    var packets: Int { received + lost }
    var loss: Double { Double(lost) / Double(max(packets, 1)) }

    func rate(until lastSent: Instant?) -> Double? {
      guard let firstSent, let lastSent, lastSent > firstSent else { return nil }
      return Double(bits) / (lastSent - firstSent).inSeconds
    }
  }

  /// The draft's threshold for a decrease.
  static let maxExcess = 0.10
  /// No link that is worth using loses more by itself.
  private static let maxInherent = 0.3
  /// Of the loss before a trial. If this much remains, it is inherent.
  private static let remainingShare = 0.6
  /// How much of each lower observation goes into the inherent loss.
  private static let fading = 0.05
  /// These measure 15% to within 4 points. Loss beyond `maxInherent` shows in fewer.
  private static let observedPackets = 100
  private static let observedPacketsAtHeavyLoss = 30
  /// In standard deviations of an observation. Chance alone strays this far from the inherent loss once in thousands.
  private static let significance = 4.0
  /// So many losses in a row, over so long, are a dropout. A full queue lets some packets through.
  private static let dropout = (packets: 4, span: Duration.milliseconds(120))

  /// Of the last observation.
  private(set) var loss = 0.0
  /// The same, but 0 if a queue was the likely cause.
  private(set) var randomLoss = 0.0
  private(set) var inherent = 0.0
  private(set) var isExcessive = false
  private var lossBeforeTrial: Double?
  private var observation = Observation()
  private var lostInRow = 0
  private var lastSent: Instant?
  private var ignoredUntil = Instant.zero

  /// `count` is negative when a packet that was missing has come after all.
  mutating func lost(_ count: Int) { lostInRow += count }

  mutating func received(bits: Int, sent: Instant, hasQueue: Bool) {
    let isDropout = !hasQueue && lostInRow >= Self.dropout.packets && sent - (lastSent ?? sent) >= Self.dropout.span
    defer { lostInRow = 0 }
    lastSent = sent
    guard sent >= ignoredUntil, !isDropout else { return }
    observation.received += 1
    observation.bits += bits
    observation.firstSent = observation.firstSent ?? sent
    observation.lost = max(0, observation.lost + lostInRow)
    if hasQueue { observation.lostWithQueue += lostInRow }
  }

  /// What was sent before `time` says nothing about the new rate.
  mutating func restart(from time: Instant) {
    ignoredUntil = time
    observation = Observation()
  }

  /// Nil until there are enough packets for an observation.
  mutating func takeVerdict() -> Verdict? {
    let seen = observation
    let expected = max(inherent, lossBeforeTrial ?? 0)
    let isHeavy = seen.loss > max(Self.maxInherent, Self.threshold(above: expected, among: seen.packets))
    guard seen.packets >= (isHeavy ? Self.observedPacketsAtHeavyLoss : Self.observedPackets) else { return nil }
    observation = Observation()
    let hasQueue = 2 * seen.lostWithQueue > seen.lost
    return judge(seen.loss, among: seen.packets, hasQueue: hasQueue, deliveredRate: seen.rate(until: lastSent))
  }

  mutating func judge(_ share: Double, among packets: Int, hasQueue: Bool, deliveredRate: Double? = nil) -> Verdict {
    loss = share
    randomLoss = hasQueue ? 0 : share
    let mayBeInherent = !hasQueue && share < Self.maxInherent
    if let before = lossBeforeTrial.take(), mayBeInherent, share > before * Self.remainingShare {
      inherent = (before + share) / 2
      isExcessive = false
      return .inherent
    }
    isExcessive = share > Self.threshold(above: inherent, among: packets)
    guard isExcessive else {
      inherent += Self.fading * min(0, share - inherent)
      return .acceptable
    }
    guard mayBeInherent else { return .overloaded }
    lossBeforeTrial = share
    return .trial(deliveredRate: deliveredRate)
  }

  /// The most loss that a path which loses `expected` by itself may show, with no other cause.
  private static func threshold(above expected: Double, among packets: Int) -> Double {
    let deviation = (expected * (1 - expected) / Double(max(packets, 1))).squareRoot()
    return expected + max(maxExcess, significance * deviation)
  }
}
