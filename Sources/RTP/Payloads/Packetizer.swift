import Basics

/// Cuts the frames of one stream into RTP payloads. Its timestamps run on whatever happens to the source.
package struct Packetizer {
  /// Leaves room under 1232 bytes, what a VPN over IPv6 lets through, for RTP and its extensions, SRTP and a TURN channel.
  package static let maxPayload = 1150

  private let start: Instant
  private var lastTime: Instant?
  private var payloaders = PayloaderCache()

  /// `start` is the time of timestamp 0.
  package init(start: Instant) { self.start = start }

  package mutating func packetize(_ frame: EncodedFrame) -> PacketBatch {
    // Two frames with one timestamp would be taken for a single frame.
    let time = max(frame.captureTime, lastTime.map { $0 + .milliseconds(1) } ?? frame.captureTime)
    lastTime = time
    let codec = frame.mediaCodec
    let origin = ClockReference(timestamp: 0, time: start, rate: codec.clockRate)
    var batch = PacketBatch(
      codec: codec, clock: ClockReference(timestamp: origin.timestamp(at: time), time: time, rate: origin.rate))
    batch.bytes.reserveCapacity(frame.data.count + frame.data.count / 128 + 16)
    payloaders.payloader(for: codec).packetize(frame.data, isKeyFrame: frame.isKeyFrame, into: &batch)
    guard !batch.packets.isEmpty else { return batch }
    batch.packets[0].startsKeyFrame = frame.isKeyFrame || codec.kind == .audio
    batch.packets[batch.packets.count - 1].isMarked = codec.kind == .video
    return batch
  }
}

extension PacketBatch {
  /// Adds `data` in pieces, each after the payload header that `header` writes. All but the last are of one size, which
  /// lets them leave in one call.
  mutating func addFragments(
    of data: ArraySlice<UInt8>, maxSize: Int, header: (_ bytes: inout [UInt8], _ isFirst: Bool, _ isLast: Bool) -> Void
  ) {
    guard !data.isEmpty else { return }
    let count = (data.count - 1) / maxSize + 1
    let size = (data.count - 1) / count + 1
    for index in 0..<count {
      let start = bytes.count
      header(&bytes, index == 0, index == count - 1)
      bytes += data.dropFirst(size * index).prefix(size)
      endPacket(from: start)
    }
  }

  /// Makes a packet of the bytes that were added from `start` on.
  mutating func endPacket(from start: Int) {
    packets.append(
      Packet(range: start..<bytes.count, timestamp: clock.timestamp, isMarked: false, startsKeyFrame: false))
  }
}
