import Basics

/// Cuts the frames of one stream into RTP payloads. Its timestamps run on whatever happens to the source.
package struct Packetizer {
  /// Leaves room under 1232 bytes, what a VPN over IPv6 lets through, for RTP, SRTP and TURN.
  package static let maxPayload = 1150

  private let origin: ClockReference
  private var lastTime: Instant?
  private var pictureID: UInt16 = 0

  package init(kind: MediaKind, start: Instant) {
    origin = ClockReference(timestamp: 0, time: start, rate: kind.clockRate)
  }

  package mutating func packetize(_ frame: EncodedFrame) -> PacketBatch {
    // Two frames with one timestamp would be taken for a single frame.
    let time = max(frame.captureTime, lastTime.map { $0 + .milliseconds(1) } ?? frame.captureTime)
    lastTime = time
    var batch = PacketBatch(
      codec: frame.mediaCodec,
      clock: ClockReference(timestamp: origin.timestamp(at: time), time: time, rate: origin.rate))
    batch.bytes.reserveCapacity(frame.data.count + frame.data.count / 128 + 16)
    switch frame.mediaCodec {
    case .opus:
      batch.addFragments(of: frame.data[...], largest: .max) { _, _, _ in }
    case .vp8:
      VP8Payload.packetize(frame.data, pictureID: pictureID, into: &batch)
      pictureID = (pictureID + 1) & 0x7FFF
    case .h264:
      H264Payload.packetize(frame.data, into: &batch)
    }
    guard !batch.packets.isEmpty else { return batch }
    batch.packets[0].startsKeyFrame = frame.isKeyFrame || frame.mediaCodec == .opus
    batch.packets[batch.packets.count - 1].isMarked = frame.mediaCodec.kind == .video
    return batch
  }
}

extension PacketBatch {
  /// Adds `data` in pieces, each after the payload header that `header` writes. All but the last are of one size, which
  /// lets them leave in one call.
  mutating func addFragments(
    of data: ArraySlice<UInt8>, largest: Int, header: (_ bytes: inout [UInt8], _ isFirst: Bool, _ isLast: Bool) -> Void
  ) {
    guard !data.isEmpty else { return }
    let count = (data.count - 1) / largest + 1
    let size = (data.count - 1) / count + 1
    for index in 0..<count {
      let start = bytes.count
      header(&bytes, index == 0, index == count - 1)
      bytes += data.dropFirst(size * index).prefix(size)
      packets.append(
        Packet(range: start..<bytes.count, timestamp: clock.timestamp, isMarked: false, startsKeyFrame: false))
    }
  }
}
