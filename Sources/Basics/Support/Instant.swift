import Glibc

/// A point on the monotonic clock. Capture times, RTP time and recorded time all derive from it.
public struct Instant: Sendable, Hashable, Comparable {
  /// Since the clock's own zero.
  public var nanoseconds: Int64

  /// The time that many nanoseconds after the clock's own zero.
  @inlinable public init(nanoseconds: Int64) { self.nanoseconds = nanoseconds }

  package static let zero = Instant(nanoseconds: 0)

  /// The present time.
  public static var now: Instant {
    var time = timespec()
    clock_gettime(CLOCK_MONOTONIC, &time)
    return Instant(nanoseconds: Int64(time.tv_sec) * 1_000_000_000 + Int64(time.tv_nsec))
  }

  /// Whether the first is earlier.
  @inlinable public static func < (left: Instant, right: Instant) -> Bool { left.nanoseconds < right.nanoseconds }

  // Wrapping arithmetic: times computed from a file or a packet may be absurd, and must not trap.
  /// That much later.
  @inlinable public static func + (instant: Instant, span: Duration) -> Instant {
    Instant(nanoseconds: instant.nanoseconds &+ span.inNanoseconds)
  }

  /// That much earlier.
  @inlinable public static func - (instant: Instant, span: Duration) -> Instant {
    Instant(nanoseconds: instant.nanoseconds &- span.inNanoseconds)
  }

  /// The time between the two.
  @inlinable public static func - (later: Instant, earlier: Instant) -> Duration {
    Duration(nanoseconds: later.nanoseconds &- earlier.nanoseconds)
  }

  /// Moves it on.
  @inlinable public static func += (instant: inout Instant, span: Duration) { instant = instant + span }

  /// The nearest whole number, of a clock that runs at `rate` hertz.
  @inlinable package func ticksSinceZero(rate: Int) -> Int64 {
    let (seconds, rest) = nanoseconds.quotientAndRemainder(dividingBy: 1_000_000_000)
    return seconds &* Int64(rate) &+ (rest * Int64(rate) + (rest < 0 ? -500_000_000 : 500_000_000)) / 1_000_000_000
  }

  /// Those who sleep until then wake up together.
  package func nextMultiple(of step: Duration) -> Instant {
    let step = max(step.inNanoseconds, 1)
    return Instant(nanoseconds: (nanoseconds / step + 1) * step)
  }

  package var asTimespec: timespec {
    let time = max(nanoseconds, 1)
    return timespec(tv_sec: Int(time / 1_000_000_000), tv_nsec: Int(time % 1_000_000_000))
  }
}

extension Duration {
  // The standard library's own conversions are calls that divide or multiply 128 bits. These are made for each packet.
  @inlinable package init(nanoseconds: Int64) { self.init(attoseconds: Int128(nanoseconds) &* 1_000_000_000) }

  @inlinable package var inNanoseconds: Int64 {
    if let small = Int64(exactly: attoseconds) { return small / 1_000_000_000 }
    let (seconds, attoseconds) = components
    return seconds &* 1_000_000_000 &+ attoseconds / 1_000_000_000
  }

  package var inSeconds: Double { Double(inNanoseconds) / 1e9 }
  package var inMilliseconds: Double { Double(inNanoseconds) / 1e6 }
  package var magnitude: Duration { self < .zero ? .zero - self : self }

  /// The span of `count` ticks of a clock that runs at `rate` hertz.
  package static func ticks(_ count: Int64, rate: Int) -> Duration {
    let (seconds, rest) = count.quotientAndRemainder(dividingBy: Int64(rate))
    return Duration(nanoseconds: seconds &* 1_000_000_000 &+ rest * 1_000_000_000 / Int64(rate))
  }

  /// The nearest whole number of ticks of a clock that runs at `rate` hertz.
  @inlinable package func ticks(rate: Int) -> Int64 { Instant(nanoseconds: inNanoseconds).ticksSinceZero(rate: rate) }
}

extension Comparable {
  @inlinable package func clamped(to range: ClosedRange<Self>) -> Self {
    min(max(self, range.lowerBound), range.upperBound)
  }
}

/// The earlier of two optional deadlines.
@inlinable package func earliest(_ first: Instant?, _ second: Instant?) -> Instant? {
  guard let first, let second else { return first ?? second }
  return min(first, second)
}

/// The wall clock as time since 1970. It can step, so nothing is ever scheduled by it.
package func wallClockTime() -> Duration {
  var time = timespec()
  clock_gettime(CLOCK_REALTIME, &time)
  return .seconds(time.tv_sec) + .nanoseconds(time.tv_nsec)
}
