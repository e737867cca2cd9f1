import Basics

/// The packets since the last key frame, with which a late viewer can start at once.
package struct PictureGroupCache: Sendable {
  /// More would take longer to send and decode than a new key frame takes to come.
  package static let maxBytes = 1536 << 10
  package static let maxFrames = 150
  private static let maxPackets = 4096

  /// A millisecond of the video clock.
  private static let replayStep: UInt32 = 90

  private struct Group {
    var batches: [PacketBatch] = []
    var bytes = 0
    var packets = 0
    var frames = 0
  }

  /// Nil before the first key frame, and once a group has outgrown the cache.
  private var group: Group?

  package init() {}

  package mutating func add(_ batch: PacketBatch) {
    guard !batch.packets.isEmpty else { return }
    var batch = batch
    if let start = batch.packets.lastIndex(where: \.startsKeyFrame) {
      if start > 0 { batch.packets.removeFirst(start) }
      group = Group()
    }
    guard var grown = group.take() else { return }
    grown.batches.append(batch)
    grown.bytes += batch.bytes.count
    grown.packets += batch.packets.count
    grown.frames += batch.packets.count(where: \.isMarked)
    if grown.bytes <= Self.maxBytes, grown.frames <= Self.maxFrames, grown.packets <= Self.maxPackets {
      group = grown
    }
  }

  /// The group, with its frames moved to a millisecond apart and ending at the newest. A receiver then runs through
  /// them at once, instead of staying as far behind as the group is long. A recorder is sent their true times.
  package func replay() -> [PacketBatch]? {
    guard var batches = group?.batches, let newest = batches.last, var original = newest.packets.last?.timestamp else {
      return nil
    }
    var moved = original
    for batch in batches.indices.reversed() {
      batches[batch].clock = newest.clock
      batches[batch].drops = DropCounts()
      batches[batch].trueTimestamps = batches[batch].packets.map(\.timestamp)
      for packet in batches[batch].packets.indices.reversed() {
        let timestamp = batches[batch].packets[packet].timestamp
        if timestamp != original { moved &-= Self.replayStep }
        original = timestamp
        batches[batch].packets[packet].timestamp = moved
      }
    }
    return batches
  }
}
