import Basics
import RTP

/// Fits an encoder to what the path takes: first its bitrate, then the frame's size, then the frame rate.
package struct RateAdapter: Sendable {
  package struct Plan: Sendable, Equatable {
    package var bitrate: Int
    /// What the frame's sides are multiplied by.
    package var scale: Double
    /// How long the encoder skipped frames before this one, to pay for earlier ones.
    package var skippedTime: Duration
  }

  /// Below this share of the bitrate that the video needs, the smallest size gives up frames too.
  private static let minShareForFullFrameRate = 0.08
  private static let minFrameRate = 5.0
  /// Frames come unevenly, so one that is a little early for a lowered frame rate is taken.
  private static let minShareOfFrameInterval = 0.9
  private static let minBitrate = 30_000
  /// An encoder that is this far ahead of its bitrate, as after a key frame, skips frames.
  private static let maxDebt = Duration.milliseconds(300)

  private var ladder = SizeLadder()
  private var paidUntil = Instant.zero
  private var lastAdmitted: Instant?
  private var skippingSince: Instant?
  private var limit: Int?
  private var output = RateMeter()

  package init() {}

  /// Returns nil to skip the frame.
  ///
  /// `fullRate` is what the video would get with no limit. `suitedRate` is what its size needs, if that is less.
  package mutating func plan(
    fullRate: Int, suitedRate: Int = .max, frameRate: Double, path: PathReport, at now: Instant
  ) -> Plan? {
    let bitrate = min(fullRate, max(path.videoLimit ?? .max, Self.minBitrate))
    limit = bitrate < fullRate ? bitrate : nil
    let needed = Double(max(min(fullRate, suitedRate), 1))
    let usesLimit = output.perSecond(at: now).map { $0 > bitrate / 4 * 3 } == true
    let scale = ladder.scale(share: Double(path.lastingVideoLimit ?? .max) / needed, usesLimit: usesLimit, at: now)
    if limit != nil, paidUntil - now > Self.maxDebt {
      skippingSince = skippingSince ?? now
      return nil
    }
    guard isFrameDue(share: Double(bitrate) / needed, frameRate: frameRate, at: now) else { return nil }
    lastAdmitted = now
    return Plan(bitrate: bitrate, scale: scale, skippedTime: now - (skippingSince.take() ?? now))
  }

  package mutating func encoded(bytes: Int, at now: Instant) {
    output.add(8 * bytes, at: now)
    if let limit { paidUntil = max(paidUntil, now) + .seconds(Double(8 * bytes) / Double(limit)) }
  }

  private func isFrameDue(share: Double, frameRate: Double, at now: Instant) -> Bool {
    guard share < Self.minShareForFullFrameRate, let lastAdmitted else { return true }
    let loweredRate = max(Self.minFrameRate, frameRate * share / Self.minShareForFullFrameRate)
    return (now - lastAdmitted).inSeconds >= Self.minShareOfFrameInterval / loweredRate
  }
}
