import Basics
import RTP

/// Fits an encoder to what the path takes: first its bitrate, then the picture's size, then the frame rate.
package struct RateAdapter: Sendable {
  package struct Plan: Sendable, Equatable {
    package var bitrate: Int
    /// The picture's sides, in quarters.
    package var quarters: Int
    /// How long the encoder sat out before this picture, to pay for earlier ones.
    package var rest: Duration
  }

  /// Each size, and the least share of the full bitrate at which it still looks better than the next.
  private static let ladder: [(quarters: Int, share: Double)] = [(4, 0.4), (3, 0.22), (2, 0)]
  /// Below this share, the smallest size gives up frames too.
  private static let fullRateShare = 0.08
  private static let lowestBitrate = 30_000
  private static let holdTime = Duration.seconds(3)
  /// An encoder that is this far ahead of its bitrate, as after a key frame, sits out pictures.
  private static let largestDebt = Duration.milliseconds(300)

  private var step = 0
  private var lastStep = Instant.zero
  private var paidUntil = Instant.zero
  private var lastAdmitted: Instant?
  private var restingSince: Instant?
  private var limit: Int?
  private var output = RateMeter()

  package init() {}

  /// `fullRate` is what the picture would get with no limit. Returns nil to drop the picture.
  package mutating func plan(fullRate: Int, frameRate: Double, limit allowed: Int?, at now: Instant) -> Plan? {
    let bitrate = min(fullRate, max(allowed ?? .max, Self.lowestBitrate))
    let share = Double(bitrate) / Double(max(fullRate, 1))
    limit = bitrate < fullRate ? bitrate : nil
    // An easy picture that leaves the limit unused has no need to shrink.
    let isPressed = output.perSecond(at: now).map { $0 > bitrate / 4 * 3 } == true
    if share < Self.ladder[step].share, isPressed {
      (step, lastStep) = (Self.ladder.firstIndex { share >= $0.share } ?? step, now)
    } else if step > 0, share > Self.ladder[step - 1].share * 1.35, now - lastStep > Self.holdTime {
      (step, lastStep) = (Self.ladder.firstIndex { share > $0.share * 1.35 } ?? step, now)
    }
    if limit != nil, paidUntil - now > Self.largestDebt {
      restingSince = restingSince ?? now
      return nil
    }
    if share < Self.fullRateShare, let lastAdmitted,
      (now - lastAdmitted).inSeconds < 0.9 / max(5, frameRate * share / Self.fullRateShare)
    {
      return nil
    }
    lastAdmitted = now
    return Plan(bitrate: bitrate, quarters: Self.ladder[step].quarters, rest: now - (restingSince.take() ?? now))
  }

  package mutating func encoded(bytes: Int, at now: Instant) {
    output.add(8 * bytes, at: now)
    if let limit { paidUntil = max(paidUntil, now) + .seconds(Double(8 * bytes) / Double(limit)) }
  }
}

/// Decides whether the path carries a source's own stream, so that it can be copied.
package struct CopyBudget: Sendable {
  private static let patience = Duration.seconds(1)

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
    if let tooNarrowSince, now - tooNarrowSince > Self.patience {
      allowsCopying = false
    } else if share > 1.1 {
      allowsCopying = true
    }
  }
}
