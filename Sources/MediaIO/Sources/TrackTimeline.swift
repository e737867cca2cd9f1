import Basics

/// Gives one track's frames times that only rise, whatever its timestamps do.
struct TrackTimeline {
  /// A longer step forward is taken for a break in the timestamps, not for a pause in the media.
  let maxPause: Duration
  private var shift = Duration.zero
  private var last: (time: Instant, duration: Duration)?

  init(maxPause: Duration) { self.maxPause = maxPause }

  var end: Instant? { last.map { $0.time + $0.duration } }

  mutating func place(_ stated: Duration?, lasting duration: Duration) -> Instant {
    var time = stated.map { Instant.zero + $0 + shift } ?? end ?? .zero
    if let last, let end {
      if time - end > maxPause || last.time - time > .milliseconds(500) {
        shift = .nanoseconds((shift + (end - time)).inNanoseconds)
        time = end
      } else if time <= last.time {
        time = last.time + .milliseconds(1)
      }
    }
    last = (time, duration)
    return time
  }
}
