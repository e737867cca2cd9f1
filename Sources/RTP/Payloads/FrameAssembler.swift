import Basics

/// Joins ordered packets into frames. After damage it yields nothing until the next key frame.
package struct FrameAssembler {
  package static let maxFrame = 8 << 20

  private var partial: (frame: EncodedFrame, timestamp: UInt32)?
  private var lastTimestamp: UInt32?
  package private(set) var needsKeyFrame = true
  /// What was left out, here and by the receiver.
  package var drops = DropCounts()

  package init() {}

  package mutating func assemble(_ batch: PacketBatch) -> [EncodedFrame] {
    var frames: [EncodedFrame] = []
    if !batch.drops.isEmpty { drops.add(batch.drops) }
    for packet in batch.packets {
      defer { lastTimestamp = packet.timestamp }
      if packet.lostBefore > 0 { discard() }
      // A sender may leave the marker out; the next timestamp then ends the frame.
      let endsPartial = partial?.timestamp != packet.timestamp || partial?.frame.mediaCodec != batch.codec
      if endsPartial, let whole = partial.take() { frames.append(whole.frame) }
      if packet.startsKeyFrame { needsKeyFrame = false }
      guard !needsKeyFrame else {
        if packet.timestamp != lastTimestamp { drops.add(batch.codec.kind, .noKeyFrame) }
        continue
      }

      var frame =
        partial.take()?.frame
        ?? EncodedFrame(
          batch.codec, data: [], isKeyFrame: false, captureTime: batch.clock.time(of: packet.timestamp))
      if frame.data.isEmpty { frame.data.reserveCapacity(min(batch.bytes.count - packet.range.lowerBound, 16 << 10)) }
      frame.isKeyFrame = frame.isKeyFrame || packet.startsKeyFrame
      frame.packetsLostBefore += packet.lostBefore
      guard Self.append(batch.bytes.span.extracting(packet.range), to: &frame), frame.data.count <= Self.maxFrame
      else {
        drops.add(batch.codec.kind, .damaged)
        discard()
        continue
      }
      if packet.isMarked || batch.codec == .opus { frames.append(frame) } else { partial = (frame, packet.timestamp) }
    }
    frames.removeAll { $0.data.isEmpty }
    return frames
  }

  /// After a frame that `take` refuses, it is offered nothing until a key frame.
  package mutating func assemble(_ batch: PacketBatch, into take: (EncodedFrame) -> Bool) {
    var isBroken = false
    for frame in assemble(batch) {
      if isBroken && !frame.isKeyFrame {
        drops.add(frame.mediaCodec.kind, .noKeyFrame)
      } else {
        isBroken = !take(frame)
      }
    }
    if isBroken { discard() }
  }

  /// Gives up the frame that is being joined, and waits for a key frame.
  package mutating func discard() {
    if let unfinished = partial.take() { drops.add(unfinished.frame.mediaCodec.kind, .damaged) }
    needsKeyFrame = true
  }

  private static func append(_ payload: Span<UInt8>, to frame: inout EncodedFrame) -> Bool {
    switch frame.mediaCodec {
    case .vp8: return VP8Payload.depacketize(payload, into: &frame.data)
    case .h264: return H264Payload.depacketize(payload, into: &frame.data)
    case .opus:
      frame.data.append(copying: payload)
      return true
    }
  }
}
