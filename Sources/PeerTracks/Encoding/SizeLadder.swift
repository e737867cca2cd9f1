import Basics

/// Chooses how much to scale video down for the bitrate that there is, without flapping between sizes.
///
/// Each step costs a key frame, so the bitrate gives way first and the size follows only a shortage that lasts.
struct SizeLadder {
  /// Each scale of the frame's sides, and the least share of the full bitrate at which it looks better than the next.
  private static let rungs: [(scale: Double, minShare: Double)] = [(1, 0.4), (0.75, 0.22), (0.5, 0)]
  /// An estimate of a full link swings by less than this, so a shortage or room of such a margin is believed at once.
  private static let wideMargin = 1.35
  /// A server's cap does not swing. It is believed when it has left this margin for `steadyTime`.
  private static let narrowMargin = 1.1
  private static let steadyTime = Duration.seconds(6)
  private static let minShortage = Duration.seconds(2)
  /// After a step, before one up. It doubles each time that a step up has to be taken back within the longest.
  private static let holdTimes = Duration.seconds(2)...Duration.seconds(32)

  private var rung = 0
  private var lastStep: (time: Instant, wasUp: Bool) = (.zero, false)
  private var holdTime = holdTimes.lowerBound
  private var hasRoomSince: Instant?
  private var isShortSince: Instant?

  /// `usesLimit` is false for an easy scene that leaves the limit unused, which has no need to be scaled down.
  mutating func scale(share: Double, usesLimit: Bool, at now: Instant) -> Double {
    let fitting = highestRung(for: share)
    let withWideMargin = highestRung(for: share / Self.wideMargin)
    let withNarrowMargin = highestRung(for: share / Self.narrowMargin)
    hasRoomSince = withNarrowMargin < rung ? hasRoomSince ?? now : nil
    isShortSince = fitting > rung && usesLimit ? isShortSince ?? now : nil
    if let isShortSince {
      let isSevere = highestRung(for: share * Self.wideMargin) > rung
      if isSevere || now - isShortSince >= Self.minShortage { step(to: fitting, at: now) }
    } else if now - lastStep.time > holdTime {
      if withWideMargin < rung {
        step(to: withWideMargin, at: now)
      } else if let hasRoomSince, now - hasRoomSince > Self.steadyTime {
        step(to: withNarrowMargin, at: now)
      }
    }
    return Self.rungs[rung].scale
  }

  private func highestRung(for share: Double) -> Int { Self.rungs.firstIndex { share >= $0.minShare } ?? rung }

  private mutating func step(to new: Int, at now: Instant) {
    if new > rung, lastStep.wasUp {
      let isTakenBack = now - lastStep.time < Self.holdTimes.upperBound
      holdTime = isTakenBack ? min(holdTime * 2, Self.holdTimes.upperBound) : Self.holdTimes.lowerBound
    }
    lastStep = (now, new < rung)
    rung = new
    hasRoomSince = nil
    isShortSince = nil
  }
}
