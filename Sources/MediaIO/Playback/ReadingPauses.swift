import Basics

/// Decides when to let a camera's frames gather in its socket, while they go only to recorders.
///
/// Most of the cost of copying a frame is waking up for it. A pause begins only once each track has had a frame on time,
/// since `LiveClock` goes by those.
struct ReadingPauses {
  /// Cameras that pause on one grid wake up together. A new viewer's picture stands for up to this long.
  private static let step = Duration.milliseconds(200)
  /// A frame that took this long to read was not waiting in the socket.
  private static let minWait = Duration.milliseconds(1)

  private var hasCaughtUp = false
  private var behind: Set<MediaKind> = []

  /// Returns the end of the pause, if one is to follow this frame.
  mutating func pause(after kind: MediaKind, readIn wait: Duration, isOnTime: Bool, at now: Instant) -> Instant? {
    hasCaughtUp = isOnTime && (hasCaughtUp || wait >= Self.minWait)
    if hasCaughtUp { behind.remove(kind) } else { behind.insert(kind) }
    guard hasCaughtUp, behind.isEmpty else { return nil }
    hasCaughtUp = false
    return now.nextMultiple(of: Self.step)
  }
}
