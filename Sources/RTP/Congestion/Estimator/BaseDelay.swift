import Basics

/// The one-way delay of the empty path, as the least of the last minute or two (RFC 6817 §2.4.2).
///
/// Delays include the unknown offset between the two clocks. It drops out of the difference.
struct BaseDelay {
  /// Clocks that are 100 ppm apart drift by 12 ms in two of these.
  private static let period = Duration.seconds(60)

  private var current = Double.infinity
  private var previous = Double.infinity
  private var periodStart: Instant?

  /// The part of a packet's delay that it spent in queues. Both are in seconds.
  mutating func queue(in delay: Double, at now: Instant) -> Double {
    if periodStart.map({ now - $0 > Self.period }) != false {
      previous = current
      current = delay
      periodStart = now
    }
    current = min(current, delay)
    return delay - min(current, previous)
  }
}
