import Basics

/// The time that sender reports state: the wall clock as it was once, carried on by the monotonic clock.
package struct NTPClock: Sendable {
  private static let secondsFrom1900To1970: Int64 = 2_208_988_800

  private let offset: Int64

  package init(wallTime: Duration, at now: Instant) { offset = wallTime.inNanoseconds &- now.nanoseconds }

  /// The clock by which `instant` is `time`.
  init(ntpTime time: UInt64, at instant: Instant) {
    self.init(wallTime: Self.span(ofNTP: time) - .seconds(Self.secondsFrom1900To1970), at: instant)
  }

  /// Since 1970.
  func wallTime(at now: Instant) -> Duration { Duration(nanoseconds: now.nanoseconds &+ offset) }

  func time(at now: Instant) -> UInt64 {
    let (seconds, nanoseconds) = max(0, now.nanoseconds &+ offset).quotientAndRemainder(dividingBy: 1_000_000_000)
    return UInt64(seconds + Self.secondsFrom1900To1970) << 32 | UInt64(nanoseconds) << 32 / 1_000_000_000
  }

  static func span(ofNTP time: UInt64) -> Duration {
    .seconds(time >> 32) + .nanoseconds(((time & 0xFFFF_FFFF) * 1_000_000_000) >> 32)
  }
}
