import Basics

/// Times the audio of a pipe that may bring it all at once, as a speech synthesizer does. It is told the time.
///
/// Audio is played in real time, and the pipe itself holds what waits.
struct BurstPacer {
  /// A frame that took this long to read was not waiting in the pipe.
  private static let minWait = Duration.milliseconds(4)
  /// After a cut, what the writer still had in hand is over once it has paused for this long.
  private static let minPause = Duration.milliseconds(100)
  /// A frame that is no later than this continues the last.
  private static let maxLateness = Duration.milliseconds(100)
  /// A backlog is played this much faster, so that a sound card whose clock is fast does not build one up.
  private static let catchUp = 0.0005
  /// A writer that never pauses is cut for no longer than this.
  private static let maxSkip = Duration.milliseconds(500)

  /// Where the last frame ended.
  private var end: Instant?
  private var skipping: (untilWaitOf: Duration, deadline: Instant)?

  /// A writer that has kept to real time is a recording, and what piled up before `now` would only delay it.
  init(skipsBacklog: Bool, at now: Instant) {
    if skipsBacklog { skipping = (Self.minWait, now + Self.maxSkip) }
  }

  /// Skips all that waits.
  mutating func cut(at now: Instant) { skipping = (Self.minPause, now + Self.maxSkip) }

  /// When to send a frame that took `wait` to read, with its end as its capture time. Nil skips it.
  mutating func time(ofFrameLasting length: Duration, readIn wait: Duration, at now: Instant) -> Instant? {
    if let skipping, wait < skipping.untilWaitOf, now < skipping.deadline { return nil }
    skipping = nil
    var start = now
    if let end, now - end <= Self.maxLateness { start = end }
    // One that is late lets the time slip a little, which follows a clock that is slow.
    end = start + length * (start > now ? 1 - Self.catchUp : 1 + Self.catchUp)
    return start
  }
}
