import Basics

/// A bad path, for tests. Each figure applies to each direction.
package struct Impairment: Sendable, Equatable {
  package var loss = 0.0
  package var delay = Duration.zero
  /// Added to the delay, evenly distributed from none to this much. It can reorder packets.
  package var jitter = Duration.zero
  /// In bits per second, with IP and UDP headers counted.
  package var rate: Int?
  package var seed: UInt64 = 1

  package init() {}
}

/// Decides each packet's fate on one direction of an impaired path.
package struct ImpairedLink {
  /// A packet that would queue for longer than this is dropped, as by a router.
  private static let bufferTime = Duration.milliseconds(300)

  package var impairment: Impairment
  private var random: SeededRandom
  private var busyUntil = Instant.zero

  /// The two directions of a path take different `direction`s, so that they do not lose packets in step.
  package init(_ impairment: Impairment, direction: UInt64) {
    self.impairment = impairment
    random = SeededRandom(seed: impairment.seed &* 2 &+ direction)
  }

  /// Nil if the packet is lost.
  package mutating func arrival(ofPacketWith bytes: Int, sentAt now: Instant) -> Instant? {
    var departure = now
    if let rate = impairment.rate {
      guard busyUntil - now < Self.bufferTime else { return nil }
      departure = max(busyUntil, now) + .nanoseconds(Int64(bytes + 28) * 8_000_000_000 / Int64(rate))
      busyUntil = departure
    }
    guard Double.random(in: 0..<1, using: &random) >= impairment.loss else { return nil }
    return departure + impairment.delay + impairment.jitter * Double.random(in: 0...1, using: &random)
  }
}
