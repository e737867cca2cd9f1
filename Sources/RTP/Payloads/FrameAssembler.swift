import Basics

/// Joins ordered packets into frames. After damage it yields nothing until the next key frame.
package struct FrameAssembler {
  package static let largestFrame = 8 << 20

  private var partial: (frame: EncodedFrame, timestamp: UInt32)?
  package private(set) var needsKeyFrame = true

  package init() {}

  package mutating func assemble(_ batch: PacketBatch) -> [EncodedFrame] {
    var frames: [EncodedFrame] = []
    for packet in batch.packets {
      if packet.lostBefore > 0 { discard() }
      // A sender may leave the marker out; the next timestamp then ends the frame.
      if partial?.timestamp != packet.timestamp, let whole = partial.take() { frames.append(whole.frame) }
      if packet.startsKeyFrame { needsKeyFrame = false }
      guard !needsKeyFrame else { continue }

      var frame =
        partial.take()?.frame
        ?? EncodedFrame(
          codec: batch.codec, data: [], isKeyFrame: false, captureTime: batch.clock.time(of: packet.timestamp))
      if frame.data.isEmpty { frame.data.reserveCapacity(min(batch.bytes.count - packet.range.lowerBound, 16 << 10)) }
      frame.isKeyFrame = frame.isKeyFrame || packet.startsKeyFrame
      frame.packetsLostBefore += packet.lostBefore
      guard Self.append(batch.bytes.span.extracting(packet.range), to: &frame), frame.data.count <= Self.largestFrame
      else {
        discard()
        continue
      }
      if packet.isMarked || batch.codec == .opus { frames.append(frame) } else { partial = (frame, packet.timestamp) }
    }
    frames.removeAll { $0.data.isEmpty }
    return frames
  }

  package mutating func discard() { (partial, needsKeyFrame) = (nil, true) }

  private static func append(_ payload: Span<UInt8>, to frame: inout EncodedFrame) -> Bool {
    switch frame.codec {
    case .vp8: return VP8Payload.depacketize(payload, into: &frame.data)
    case .h264: return H264Payload.depacketize(payload, into: &frame.data)
    case .opus:
      frame.data.append(copying: payload)
      return true
    }
  }
}
