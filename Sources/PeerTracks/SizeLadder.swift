import Basics

/// Chooses how much to shrink a picture for the bitrate that there is, without flapping between sizes.
struct SizeLadder {
  /// Each size, as quarters of the picture's sides, and the least share of the full bitrate at which it still looks
  /// better than the next.
  private static let rungs: [(quarters: Int, share: Double)] = [(4, 0.4), (3, 0.22), (2, 0)]
  /// An estimate of a full link swings by less than this, so such a margin is real at once.
  private static let wideMargin = 1.35
  /// A server's cap does not swing. It is believed when it has left this margin for `steadyTime`.
  private static let narrowMargin = 1.1
  private static let steadyTime = Duration.seconds(6)
  private static let holdTime = Duration.seconds(3)

  private var rung = 0
  private var lastStep = Instant.zero
  private var roomySince: Instant?

  /// `isPressed` is false for an easy picture that leaves the limit unused, which has no need to shrink.
  mutating func quarters(share: Double, isPressed: Bool, at now: Instant) -> Int {
    let hasRoom = highestRung(for: share / Self.narrowMargin) < rung
    roomySince = hasRoom ? roomySince ?? now : nil
    if highestRung(for: share) > rung, isPressed {
      step(to: highestRung(for: share), at: now)
    } else if highestRung(for: share / Self.wideMargin) < rung, now - lastStep > Self.holdTime {
      step(to: highestRung(for: share / Self.wideMargin), at: now)
    } else if let roomySince, now - roomySince > Self.steadyTime {
      step(to: highestRung(for: share / Self.narrowMargin), at: now)
    }
    return Self.rungs[rung].quarters
  }

  private func highestRung(for share: Double) -> Int { Self.rungs.firstIndex { share >= $0.share } ?? rung }

  private mutating func step(to rung: Int, at now: Instant) {
    self.rung = rung
    lastStep = now
    roomySince = nil
  }
}
