import Basics

/// Chooses how much to scale video down for the bitrate that there is, without flapping between sizes.
struct SizeLadder {
  /// Each scale of the frame's sides, and the least share of the full bitrate at which it looks better than the next.
  private static let rungs: [(scale: Double, minShare: Double)] = [(1, 0.4), (0.75, 0.22), (0.5, 0)]
  /// An estimate of a full link swings by less than this, so such a margin is believed after `holdTime`.
  private static let wideMargin = 1.35
  /// A server's cap does not swing. It is believed when it has left this margin for `steadyTime`.
  private static let narrowMargin = 1.1
  private static let steadyTime = Duration.seconds(6)
  private static let holdTime = Duration.seconds(3)

  private var rung = 0
  private var lastStep = Instant.zero
  private var hasRoomSince: Instant?

  /// `usesLimit` is false for an easy scene that leaves the limit unused, which has no need to be scaled down.
  mutating func scale(share: Double, usesLimit: Bool, at now: Instant) -> Double {
    let fitting = highestRung(for: share)
    let withWideMargin = highestRung(for: share / Self.wideMargin)
    let withNarrowMargin = highestRung(for: share / Self.narrowMargin)
    hasRoomSince = withNarrowMargin < rung ? hasRoomSince ?? now : nil
    if fitting > rung, usesLimit {
      step(to: fitting, at: now)
    } else if withWideMargin < rung, now - lastStep > Self.holdTime {
      step(to: withWideMargin, at: now)
    } else if let hasRoomSince, now - hasRoomSince > Self.steadyTime {
      step(to: withNarrowMargin, at: now)
    }
    return Self.rungs[rung].scale
  }

  private func highestRung(for share: Double) -> Int { Self.rungs.firstIndex { share >= $0.minShare } ?? rung }

  private mutating func step(to rung: Int, at now: Instant) {
    self.rung = rung
    lastStep = now
    hasRoomSince = nil
  }
}
