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

  /// Below this share, the smallest size gives up frames too.
  private static let fullRateShare = 0.08
  private static let lowestBitrate = 30_000
  /// An encoder that is this far ahead of its bitrate, as after a key frame, sits out pictures.
  private static let maxDebt = Duration.milliseconds(300)

  private var ladder = SizeLadder()
  private var paidUntil = Instant.zero
  private var lastAdmitted: Instant?
  private var restingSince: Instant?
  private var limit: Int?
  private var output = RateMeter()

  package init() {}

  /// Returns nil to drop the picture.
  ///
  /// `fullRate` is what the picture would get with no limit. `suitedRate` is what its size needs, if that is less.
  package mutating func plan(
    fullRate: Int, suitedRate: Int = .max, frameRate: Double, path: PathReport, at now: Instant
  ) -> Plan? {
    let bitrate = min(fullRate, max(path.videoLimit ?? .max, Self.lowestBitrate))
    limit = bitrate < fullRate ? bitrate : nil
    let needed = Double(max(min(fullRate, suitedRate), 1))
    let share = Double(bitrate) / needed
    let isPressed = output.perSecond(at: now).map { $0 > bitrate / 4 * 3 } == true
    let lastingShare = Double(path.lastingVideoLimit ?? .max) / needed
    let quarters = ladder.quarters(share: lastingShare, isPressed: isPressed, at: now)
    if limit != nil, paidUntil - now > Self.maxDebt {
      restingSince = restingSince ?? now
      return nil
    }
    if share < Self.fullRateShare, let lastAdmitted,
      (now - lastAdmitted).inSeconds < 0.9 / max(5, frameRate * share / Self.fullRateShare)
    {
      return nil
    }
    lastAdmitted = now
    return Plan(bitrate: bitrate, quarters: quarters, rest: now - (restingSince.take() ?? now))
  }

  package mutating func encoded(bytes: Int, at now: Instant) {
    output.add(8 * bytes, at: now)
    if let limit { paidUntil = max(paidUntil, now) + .seconds(Double(8 * bytes) / Double(limit)) }
  }
}
