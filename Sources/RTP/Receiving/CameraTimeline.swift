import Basics

/// Puts the RTP timestamps of a camera's tracks on one timeline, which starts when playing does.
///
/// Only a track's first sender report counts. Drift is left to whoever compares the times with the frames' arrival.
package struct CameraTimeline {
  private struct Track {
    let rate: Int
    /// The latest timestamp, and how many ticks after the start that is.
    var last: (timestamp: UInt32, ticks: Int64)?
    var hasReport = false
  }

  /// A start or a report that is further off than this is false.
  private static let maxShift = Duration.seconds(10)

  private var tracks: [Track]
  /// The start, on the clock of the sender reports.
  private var origin: Duration?

  /// `start` is the track's `rtptime` (RFC 2326 §12.33). Without one, it starts at its first timestamp.
  package init(tracks: [(rate: Int, start: UInt32?)]) {
    self.tracks = tracks.map { track in Track(rate: track.rate, last: track.start.map { ($0, 0) }) }
  }

  package func hasReport(on index: Int) -> Bool { tracks[index].hasReport }

  /// In the track's own ticks since the start.
  package mutating func ticks(of timestamp: UInt32, on index: Int) -> Int64 {
    var ticks = tracks[index].last.map { $0.ticks + Int64(Int32(truncatingIfNeeded: timestamp &- $0.timestamp)) } ?? 0
    if tracks[index].last?.ticks == 0, Duration.ticks(ticks, rate: tracks[index].rate).magnitude > Self.maxShift {
      ticks = 0
    }
    tracks[index].last = (timestamp, ticks)
    return ticks
  }

  package mutating func note(_ report: SenderInfo, on index: Int) {
    guard !tracks[index].hasReport else { return }
    let rate = tracks[index].rate
    let last = tracks[index].last ?? (report.timestamp, 0)
    let ticks = last.ticks + Int64(Int32(truncatingIfNeeded: report.timestamp &- last.timestamp))
    let start = NTPClock.span(ofNTP: report.ntpTime) - .ticks(ticks, rate: rate)
    origin = origin ?? start
    let shift = start - (origin ?? start)
    guard shift.magnitude <= Self.maxShift else { return }
    tracks[index].last = (last.timestamp, last.ticks + shift.ticks(rate: rate))
    tracks[index].hasReport = true
  }
}
