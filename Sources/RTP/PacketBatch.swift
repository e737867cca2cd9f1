import Basics

/// Ties an RTP timestamp to the moment at which its media was captured.
package struct ClockReference: Sendable, Equatable {
  package var timestamp: UInt32
  package var time: Instant
  package let rate: Int

  package init(timestamp: UInt32, time: Instant, rate: Int) {
    self.timestamp = timestamp
    self.time = time
    self.rate = rate
  }

  package func time(of other: UInt32) -> Instant {
    time + .ticks(Int64(Int32(truncatingIfNeeded: other &- timestamp)), rate: rate)
  }

  package func timestamp(at other: Instant) -> UInt32 {
    timestamp &+ UInt32(truncatingIfNeeded: (other - time).ticks(rate: rate))
  }
}

/// RTP payloads in order, with no headers. Every connection that sends them shares the one copy.
package struct PacketBatch: Sendable {
  package struct Packet: Sendable {
    package var range: Range<Int>
    package var timestamp: UInt32
    package var isMarked: Bool
    /// Whether a decoder can start here. Every audio packet qualifies.
    package var startsKeyFrame: Bool
    /// How many packets were lost just before this one.
    package var lostBefore = 0
  }

  package let codec: MediaCodec
  package var clock: ClockReference
  package var bytes: [UInt8] = []
  package var packets: [Packet] = []
  /// What the receiver left out since its last batch. A batch may hold nothing else.
  package var drops = DropCounts()
  /// The bits per second that the source would send with no limit, if that is more than it does.
  package var wantedRate: Int32 = 0
  package var playoutDelay: PlayoutDelay?
  /// Turns `clock`'s times into those of the machine that captured the media. Nil if that is this one, or unknown.
  var captureClock: NTPClock?
  /// Each packet's own timestamp, in a replay that has moved them together.
  var trueTimestamps: [UInt32]?

  package init(codec: MediaCodec, clock: ClockReference) {
    self.codec = codec
    self.clock = clock
  }

  package mutating func restoreTimestamps() {
    for (index, timestamp) in zip(packets.indices, trueTimestamps.take() ?? []) { packets[index].timestamp = timestamp }
  }

  mutating func reserve(packets count: Int, of size: Int) {
    packets.reserveCapacity(count)
    bytes.reserveCapacity(count * size)
  }

  mutating func append(
    _ payload: Span<UInt8>, timestamp: UInt32, isMarked: Bool, startsKeyFrame: Bool, lostBefore: Int = 0
  ) {
    let start = bytes.count
    bytes.append(copying: payload)
    packets.append(
      Packet(
        range: start..<bytes.count, timestamp: timestamp, isMarked: isMarked, startsKeyFrame: startsKeyFrame,
        lostBefore: lostBefore))
  }
}
