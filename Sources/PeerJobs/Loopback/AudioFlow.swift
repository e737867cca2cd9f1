import Basics

/// How evenly audio has arrived. It is told the time.
package struct AudioFlow: Sendable {
  /// A listener's buffer hides a gap of this length.
  private static let playoutBuffer = Duration.milliseconds(200)

  package private(set) var duration = Duration.zero
  package private(set) var longestGap = Duration.zero
  /// How long a listener would have heard nothing, even if the audio came later.
  package private(set) var stalled = Duration.zero
  private var last: (arrival: Instant, duration: Duration)?

  package init() {}

  package mutating func add(_ length: Duration, at now: Instant) {
    duration += length
    if let last {
      longestGap = max(longestGap, now - last.arrival)
      stalled += max(.zero, now - last.arrival - last.duration - Self.playoutBuffer)
    }
    last = (now, length)
  }

  /// How much of what was `sent` came back in time to be played.
  package func heard(of sent: Duration) -> Duration { max(.zero, min(duration, sent - stalled)) }
}
