import Basics

/// Joins the batches of one source after another into one stream, whose timestamps run on.
package struct TimestampRewriter: Sendable {
  private static let minAudioStep = Duration.milliseconds(20)
  private static let minVideoStep = Duration.milliseconds(1)

  private var offset: UInt32 = 0
  private var isNewSource = false
  private var mayBeSeamless = false
  /// Of the last packet that was passed.
  private var last: (timestamp: UInt32, clock: ClockReference)?

  package init() {}

  /// The next packet comes from a source with timestamps of its own.
  ///
  /// With `afterWholeFrame`, video that goes on with a key frame has no gap to report.
  package mutating func changeSource(afterWholeFrame: Bool = false) {
    isNewSource = true
    mayBeSeamless = afterWholeFrame
  }

  package mutating func rewrite(_ batch: inout PacketBatch) {
    guard let first = batch.packets.first?.timestamp else { return }
    if isNewSource, let last {
      let isVideo = batch.codec.kind == .video
      let soonest = last.clock.time(of: last.timestamp) + (isVideo ? Self.minVideoStep : Self.minAudioStep)
      offset = last.clock.timestamp(at: max(batch.clock.time(of: first), soonest)) &- first
      // Whoever gets the video then waits for the new source's key frame.
      if isVideo, !(mayBeSeamless && batch.packets[0].startsKeyFrame) { batch.packets[0].lostBefore += 1 }
    }
    isNewSource = false
    if offset != 0 { batch.shiftTimestamps(by: offset) }
    last = (batch.packets[batch.packets.count - 1].timestamp, batch.clock)
  }
}

extension PacketBatch {
  fileprivate mutating func shiftTimestamps(by offset: UInt32) {
    clock.timestamp &+= offset
    for index in packets.indices { packets[index].timestamp &+= offset }
    trueTimestamps = trueTimestamps?.map { $0 &+ offset }
  }
}
