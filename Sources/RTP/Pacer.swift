import Basics

/// A leaky bucket that spreads a burst, such as a key frame, so that it fits the buffers along the path.
struct Pacer {
  /// Wake-ups fall on this grid, so that one serves every connection of a loop.
  static let tick: Int64 = 5_000_000

  var bitsPerSecond = 40_000_000
  /// When everything sent so far will have drained.
  private var drained = Instant(nanoseconds: .min)

  func allowsPacket(at now: Instant) -> Bool { drained <= now + .nanoseconds(Self.tick) }

  var nextOpening: Instant { Instant(nanoseconds: drained.nanoseconds / Self.tick * Self.tick) }

  mutating func sent(bytes: Int, at now: Instant) {
    drained = max(drained, now) + .nanoseconds(Int64(bytes) * 8_000_000_000 / Int64(bitsPerSecond))
  }
}
