import Basics

/// Gives a live source's frames their capture times.
///
/// The source's timestamps give the spacing, and arrival gives the rate: a camera's own clock may drift, lie or start
/// again. The earliest that a frame has lately arrived, against its timestamp, is taken for no delay at all.
package struct LiveClock {
  private struct Track {
    var offset: Duration
    var windowEnd: Instant
    /// The frames that piled up while the source was being opened have all come by this time.
    var backlogEnd: Instant
    var lastStamp: Instant
    var leastDelay: Duration?
    var lastDelay = Duration.zero
    /// How many frames in a row came later than the one before. Jitter jumps and falls back; a slow clock keeps rising.
    var rises = 0
    var isSlow = false
    var backdating = Duration.zero
  }

  private static let window = Duration.seconds(1)
  private static let maxLag = Duration.milliseconds(30)
  private static let maxDelay = Duration.milliseconds(1500)
  /// A long packet comes as several frames within this time, and only the last shows its true delay.
  private static let burstLength = Duration.milliseconds(15)
  private static let risesOfASlowClock = 4
  private static let alignmentPeriod = Duration.milliseconds(3500)
  /// Tracks that are further apart than this have unrelated timestamps.
  private static let maxSkew = Duration.milliseconds(500)

  private var tracks: [MediaKind: Track] = [:]
  private var alignmentEnd: Instant?
  private var hasCommonClock = false

  package init() {}

  /// `stamp` is the source's time for the latest moment in the frame.
  package mutating func time(of stamp: Instant, kind: MediaKind, arrivedAt now: Instant) -> Instant {
    var track =
      tracks[kind]
      ?? Track(offset: now - stamp, windowEnd: now + Self.window, backlogEnd: now + Self.window, lastStamp: stamp)
    let delay = now - (stamp + track.offset)
    // The frames of a backlog come at once, so each is early by about its whole step.
    if stamp > track.lastStamp, delay > (track.lastStamp - stamp) / 2 {
      track.backlogEnd = min(track.backlogEnd, now + Self.burstLength)
    }
    track.lastStamp = stamp
    track.leastDelay = min(track.leastDelay ?? delay, delay)
    track.rises = delay > track.lastDelay ? track.rises + 1 : 0
    if delay < .zero || delay > Self.maxDelay {
      track.offset = now - stamp
      track.leastDelay = .zero
    } else if track.rises >= Self.risesOfASlowClock, delay > Self.maxLag {
      track.offset = now - stamp - Self.maxLag
      track.leastDelay = .zero
      track.isSlow = true
    } else if now >= track.windowEnd, let least = track.leastDelay {
      track.offset += least
      track.leastDelay = nil
      track.windowEnd = now + Self.window
    }
    track.lastDelay = now - (stamp + track.offset)
    tracks[kind] = track
    align(at: now)
    return stamp + track.offset - (tracks[kind]?.backdating ?? .zero)
  }

  /// Whether the track's last frame may be an old one, whose time is then too late.
  package func isInBacklog(_ kind: MediaKind, at now: Instant) -> Bool {
    tracks[kind].map { now < $0.backlogEnd } ?? true
  }

  /// Whether the track's last frame came about as early as any has.
  func isOnTime(_ kind: MediaKind) -> Bool { tracks[kind].map { $0.lastDelay < Self.maxLag } ?? false }

  /// The source has said how its tracks' timestamps relate, which may have moved them.
  package mutating func noteCommonClock() {
    if !hasCommonClock { alignmentEnd = nil }
    hasCommonClock = true
  }

  /// A camera that takes longer over its video than its audio says so by their timestamps. That is followed only at
  /// first, because two clocks that drift apart would look the same.
  private mutating func align(at now: Instant) {
    guard now < alignmentEnd ?? now + Self.window, let audio = tracks[.audio], let video = tracks[.video] else {
      return
    }
    alignmentEnd = alignmentEnd ?? now + Self.alignmentPeriod
    let skew = video.offset - audio.offset
    let areRelated = skew.magnitude <= Self.maxSkew && (hasCommonClock || !(audio.isSlow || video.isSlow))
    tracks[.video]?.backdating = areRelated ? max(.zero, skew) : .zero
    tracks[.audio]?.backdating = areRelated ? max(.zero, .zero - skew) : .zero
  }
}
