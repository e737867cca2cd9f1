import Basics

/// Joins ordered packets into frames. After damage it yields nothing until the next key frame.
package struct FrameAssembler {
  package static let maxFrame = 8 << 20

  private var partial: (frame: EncodedFrame, timestamp: UInt32)?
  private var payloaders = PayloaderCache()
  private var lastTimestamp: UInt32?
  package private(set) var needsKeyFrame = true
  /// What was left out, here and by the receiver.
  package var drops = DropCounts()

  package init() {}

  package mutating func assemble(_ batch: PacketBatch) -> [EncodedFrame] {
    var frames: [EncodedFrame] = []
    if !batch.drops.isEmpty { drops.add(batch.drops) }
    let kind = batch.codec.kind
    for packet in batch.packets {
      defer { lastTimestamp = packet.timestamp }
      if packet.lostBefore > 0 { discard() }
      // A sender may leave the marker out; the next timestamp then ends the frame.
      if partial?.timestamp != packet.timestamp || partial?.frame.mediaCodec != batch.codec { finish(into: &frames) }
      if packet.startsKeyFrame { needsKeyFrame = false }
      guard !needsKeyFrame else {
        if packet.timestamp != lastTimestamp { drops.add(kind, .noKeyFrame) }
        continue
      }

      var frame =
        partial.take()?.frame
        ?? EncodedFrame(
          batch.codec, data: [], isKeyFrame: false, captureTime: batch.clock.time(of: packet.timestamp))
      if frame.data.isEmpty { frame.data.reserveCapacity(min(batch.bytes.count - packet.range.lowerBound, 16 << 10)) }
      frame.isKeyFrame = frame.isKeyFrame || packet.startsKeyFrame
      frame.packetsLostBefore += packet.lostBefore
      let payloader = payloaders.payloader(for: batch.codec)
      let isValid =
        payloader.depacketize(batch.bytes.span.extracting(packet.range), into: &frame.data)
        && frame.data.count <= Self.maxFrame
      partial = (consume frame, packet.timestamp)
      if !isValid {
        discard()
      } else if packet.isMarked || kind == .audio {
        finish(into: &frames)
      }
    }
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

  private mutating func finish(into frames: inout [EncodedFrame]) {
    guard var frame = partial.take()?.frame else { return }
    if !payloaders.payloader(for: frame.mediaCodec).finish(&frame.data) {
      drops.add(frame.kind, .damaged)
      needsKeyFrame = true
    } else if !frame.data.isEmpty {
      frames.append(frame)
    }
  }
}
