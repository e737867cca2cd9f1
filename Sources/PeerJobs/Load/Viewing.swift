import Basics

/// What one subscriber has had of its video, or of its audio if there is no video. It is told the time.
package struct Viewing: Sendable {
  /// A server that replays a group of pictures puts them closer than this.
  private static let minInterval = Duration.milliseconds(4)

  package private(set) var frames = 0
  private(set) var first: Instant?
  private var last: (arrival: Instant, captureTime: Instant)?
  private var interval: Duration?
  private var numbers: ClosedRange<Int>?
  private var guessedLost = 0
  private var freezes = 0
  private var longestGap = Duration.zero

  package init() {}

  /// `number` is the frame's place among those sent, if the publisher is this process's.
  package mutating func add(number: Int?, captureTime: Instant, followsLoss: Bool, at now: Instant) {
    defer {
      frames += 1
      first = first ?? now
      last = (now, captureTime)
    }
    if let number {
      let start = numbers?.lowerBound ?? number
      numbers = start...max(number, numbers?.upperBound ?? start)
    }
    guard let last else { return }
    if isFreeze(now - last.arrival) { freezes += 1 }
    longestGap = max(longestGap, now - last.arrival)
    let step = min(captureTime - last.captureTime, .seconds(60))
    if followsLoss {
      if let interval, step > interval { guessedLost += Int((step / interval).rounded()) - 1 }
    } else if step >= Self.minInterval {
      interval = interval.map { $0 + (min(step, $0 * 2) - $0) / 16 } ?? step
    }
  }

  /// `due` frames have been sent long enough ago to be here.
  package func framesExpected(due: Int) -> Int {
    guard let numbers else { return frames + guessedLost }
    return max(frames, max(due, numbers.upperBound + 1) - numbers.lowerBound)
  }

  /// The gap that is still open at `end` counts too.
  package func gaps(until end: Instant) -> (freezes: Int, longest: Duration) {
    let open = silence(until: end)
    return (freezes + (isFreeze(open) ? 1 : 0), max(longestGap, open))
  }

  func silence(until end: Instant) -> Duration { last.map { max(.zero, end - $0.arrival) } ?? .zero }

  /// As the W3C's statistics define one.
  func isFreeze(_ gap: Duration) -> Bool { interval.map { gap >= max($0 * 3, $0 + .milliseconds(150)) } ?? false }
}
