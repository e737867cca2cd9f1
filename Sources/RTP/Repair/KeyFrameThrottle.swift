import Basics

/// Spaces requests for a key frame. One that comes too soon is put off, not lost.
package struct KeyFrameThrottle: Sendable {
  package static let interval = Duration.milliseconds(300)

  private var notBefore = Instant(nanoseconds: .min)
  private var isWanted = false

  package init() {}

  package var deadline: Instant? { isWanted ? notBefore : nil }

  package mutating func request() { isWanted = true }

  /// A key frame came, asked for or not.
  package mutating func satisfy() { isWanted = false }

  /// Whether to act now.
  package mutating func poll(at now: Instant) -> Bool {
    guard isWanted, now >= notBefore else { return false }
    isWanted = false
    notBefore = now + Self.interval
    return true
  }
}
