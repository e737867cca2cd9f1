import Basics

/// Bounds the rate on a path that drops instead of queueing (draft-ietf-rmcat-gcc-02 §6).
///
/// As in libwebrtc's `LossBasedBweV2`, loss that a path has at any rate does not count. Here it is found by trial: the
/// rate is lowered, and the loss stays.
struct LossBasedBound {
  enum Verdict {
    /// Go down to what gets through.
    case overloaded(isTrial: Bool)
    /// The trial has shown that the rate was not the cause.
    case inherent
    case acceptable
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
  /// So many losses in a row, over so long, are a dropout. A full queue lets some packets through.
  private static let dropout = (packets: 4, span: Duration.milliseconds(120))

  /// Of the last observation.
  private(set) var loss = 0.0
  /// The same, but 0 if a queue was the likely cause.
  private(set) var randomLoss = 0.0
  private(set) var inherent = 0.0
  private var lossBeforeTrial: Double?
  private var observation = (received: 0, lost: 0, lostWithQueue: 0)
  private var lostInRow = 0
  private var lastSent: Instant?
  private var ignoredUntil = Instant.zero

  var isExcessive: Bool { loss > inherent + Self.maxExcess }

  /// `count` is negative when a packet that was missing has come after all.
  mutating func lost(_ count: Int) { lostInRow += count }

  mutating func received(sent: Instant, hasQueue: Bool) {
    let isDropout = !hasQueue && lostInRow >= Self.dropout.packets && sent - (lastSent ?? sent) >= Self.dropout.span
    defer { lostInRow = 0 }
    lastSent = sent
    guard sent >= ignoredUntil, !isDropout else { return }
    observation.received += 1
    observation.lost = max(0, observation.lost + lostInRow)
    if hasQueue { observation.lostWithQueue += lostInRow }
  }

  /// What was sent before `time` says nothing about the new rate.
  mutating func restart(from time: Instant) {
    ignoredUntil = time
    observation = (0, 0, 0)
  }

  /// Nil until there are enough packets for an observation.
  mutating func takeVerdict() -> Verdict? {
    let (received, lost, lostWithQueue) = observation
    let share = Double(lost) / Double(max(received + lost, 1))
    guard received + lost >= (share > Self.maxInherent ? Self.observedPacketsAtHeavyLoss : Self.observedPackets) else {
      return nil
    }
    observation = (0, 0, 0)
    return judge(share, hasQueue: 2 * lostWithQueue > lost)
  }

  mutating func judge(_ share: Double, hasQueue: Bool) -> Verdict {
    loss = share
    randomLoss = hasQueue ? 0 : share
    let mayBeInherent = !hasQueue && share < Self.maxInherent
    if let before = lossBeforeTrial.take(), mayBeInherent, share > before * Self.remainingShare {
      inherent = (before + share) / 2
      return .inherent
    }
    guard isExcessive else {
      inherent += Self.fading * min(0, share - inherent)
      return .acceptable
    }
    if mayBeInherent { lossBeforeTrial = share }
    return .overloaded(isTrial: mayBeInherent)
  }
}
