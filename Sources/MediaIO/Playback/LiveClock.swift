import Basics

/// Gives a live source's items their capture times.
///
/// The source's timestamps give the spacing, and arrival gives the rate: a camera's own clock may drift, lie or start
/// again. The earliest that an item has lately arrived, against its timestamp, is taken for no delay at all.
package struct LiveClock {
  private struct Track {
    var offset: Duration
    var windowEnd: Instant
    var leastDelay: Duration?
    var lastDelay = Duration.zero
    /// How many items in a row came later than the one before. Jitter jumps and falls back; a slow clock keeps rising.
    var rises = 0
    var isSlow = false
    var backdating = Duration.zero
  }

  private static let window = Duration.seconds(1)
  private static let maxLag = Duration.milliseconds(30)
  private static let maxDelay = Duration.milliseconds(1500)

  private var tracks: [MediaKind: Track] = [:]
  private var alignmentTime: Instant?
  private var isAligned = false

  package init() {}

  /// `stamp` is the source's time for the latest moment in the item.
  package mutating func time(of stamp: Instant, kind: MediaKind, arrivedAt now: Instant) -> Instant {
    var track = tracks[kind] ?? Track(offset: now - stamp, windowEnd: now + Self.window)
    let delay = now - (stamp + track.offset)
    track.leastDelay = min(track.leastDelay ?? delay, delay)
    track.rises = delay > track.lastDelay ? track.rises + 1 : 0
    if delay < .zero || delay > Self.maxDelay {
      (track.offset, track.leastDelay) = (now - stamp, .zero)
    } else if track.rises >= 4, delay > Self.maxLag {
      (track.offset, track.leastDelay, track.isSlow) = (now - stamp - Self.maxLag, .zero, true)
    } else if now >= track.windowEnd, let least = track.leastDelay {
      track.offset += least
      (track.leastDelay, track.windowEnd) = (nil, now + Self.window)
    }
    track.lastDelay = now - (stamp + track.offset)
    tracks[kind] = track
    align(at: now)
    return stamp + track.offset - track.backdating
  }

  /// A camera that takes longer over its pictures than its sound says so by their timestamps, which is read once.
  private mutating func align(at now: Instant) {
    guard !isAligned, let audio = tracks[.audio], let video = tracks[.video] else { return }
    alignmentTime = alignmentTime ?? now + Self.window * 3.5
    guard let alignmentTime, now >= alignmentTime else { return }
    isAligned = true
    let skew = video.offset - audio.offset
    guard !audio.isSlow, !video.isSlow, skew.magnitude <= .milliseconds(500) else { return }
    tracks[skew > .zero ? .video : .audio]?.backdating = skew.magnitude
  }
}
