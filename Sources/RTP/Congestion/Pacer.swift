import Basics

/// A leaky bucket that spreads a burst, such as a key frame, so that it fits the buffers along the path.
struct Pacer {
  /// Wake-ups fall on this grid, so that one serves every connection of a loop.
  private static let tick: Int64 = 5_000_000
  private static let unlimitedRate = 60_000_000
  /// libwebrtc has 1.1 with transport-cc, and 2.5 without. Much faster, a key frame's own queue would look like overuse.
  private static let pacingFactor = 1.3
  /// Audio never waits, so the debt that it can run up is bounded.
  private static let maxDebt = Duration.milliseconds(200)

  /// What the path carries, if that is known. Packets leave faster, so that a frame need not wait for the next.
  var pathRate: Int?
  /// While video exceeds the estimate, it is paced at the estimate. Faster would only grow the queue and delay audio.
  var isOverloaded = false
  /// When everything sent so far will have drained.
  private var drained = Instant.zero

  func allowsPacket(at now: Instant) -> Bool { drained <= now + Duration(nanoseconds: Self.tick) }

  var nextOpening: Instant { Instant(nanoseconds: drained.nanoseconds / Self.tick * Self.tick) }

  /// The first wake-up after `time`.
  static func tick(after time: Instant) -> Instant { time.nextMultiple(of: Duration(nanoseconds: tick)) }

  mutating func sent(bytes: Int, at now: Instant) {
    let paced = pathRate.map { isOverloaded ? $0 : Int(Double($0) * Self.pacingFactor) }
    let rate = min(paced ?? .max, Self.unlimitedRate)
    let duration = Duration(nanoseconds: Int64(bytes) * 8_000_000_000 / Int64(rate))
    drained = min(max(drained, now) + duration, now + Self.maxDebt)
  }
}
