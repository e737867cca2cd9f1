import Basics
import PeerRuntime
import RTP
import Synchronization

/// The sinks that want frames and not packets.
extension RemoteTrack {
  /// Frames that wait for a decoder or a reader: over a second of either kind, and a replayed group of pictures.
  private static let maxWaitingFrames = 256

  /// Whole frames, from a key frame on, until the track ends. A reader that falls 256 frames behind misses frames up to
  /// the next key frame.
  public func encodedFrames() -> AsyncStream<EncodedFrame> {
    let (frames, continuation) = AsyncStream.makeStream(
      of: EncodedFrame.self, bufferingPolicy: .bufferingOldest(Self.maxWaitingFrames))
    let subscription = onEncodedFrame { frame in
      if case .dropped = continuation.yield(frame) { false } else { true }
    } ending: {
      continuation.finish()
    }
    continuation.onTermination = { _ in subscription.cancel() }
    return frames
  }

  /// Decoded frames, until the track ends. A reader that falls a second behind misses the oldest.
  public func decodedFrames() -> AsyncStream<DecodedFrame> {
    let framesPerSecond = kind == .audio ? 50 : 30
    let (frames, continuation) = AsyncStream.makeStream(
      of: DecodedFrame.self, bufferingPolicy: .bufferingNewest(framesPerSecond))
    let subscription = onDecodedFrame { frame in
      if let frame { continuation.yield(frame) } else { continuation.finish() }
    }
    continuation.onTermination = { _ in subscription.cancel() }
    return frames
  }

  /// `take` runs on the track's loop. When it returns false, the next frame that it gets is a key frame.
  ///
  /// `dropped` is told of all that arrives and is not offered to `take`.
  package func onEncodedFrame(
    _ take: @escaping @Sendable (EncodedFrame) -> Bool, dropped: (@Sendable (DropCounts) -> Void)? = nil,
    ending: @escaping @Sendable () -> Void
  ) -> Subscription {
    add(FrameSink(requestKeyFrame: { self.requestKeyFrame() }, take: take, dropped: dropped, ending: ending))
  }

  /// The listener runs on the codec pool. Nil marks the end of the track.
  package func onDecodedFrame(
    dropped: (@Sendable (DropCounts) -> Void)? = nil, _ listener: @escaping @Sendable (DecodedFrame?) -> Void
  ) -> Subscription {
    let worker = CodecWorker(TrackDecoder(codecs: coders))
    let take: @Sendable (EncodedFrame) -> Bool = { frame in
      let isTaken = worker.submit(limit: Self.maxWaitingFrames) { decoder in
        guard let decoded = decoder.decode(frame) else { return self.requestKeyFrame() }
        for frame in decoded { listener(frame) }
      }
      if !isTaken { dropped?(DropCounts(MediaDrop(frame.kind, .slowDecoder))) }
      return isTaken
    }
    return onEncodedFrame(take, dropped: dropped) { worker.submit(limit: .max) { _ in listener(nil) } }
  }
}

/// Joins packets into frames, and asks for a key frame while it cannot go on without one.
private final class FrameSink: TrackSink {
  private let requestKeyFrame: @Sendable () -> Void
  private let take: @Sendable (EncodedFrame) -> Bool
  private let dropped: (@Sendable (DropCounts) -> Void)?
  private let ending: @Sendable () -> Void
  private let assembler = Mutex(FrameAssembler())

  init(
    requestKeyFrame: @escaping @Sendable () -> Void, take: @escaping @Sendable (EncodedFrame) -> Bool,
    dropped: (@Sendable (DropCounts) -> Void)?, ending: @escaping @Sendable () -> Void
  ) {
    self.requestKeyFrame = requestKeyFrame
    self.take = take
    self.dropped = dropped
    self.ending = ending
  }

  func receive(_ batch: PacketBatch) {
    assembler.withLock { assembler in
      assembler.assemble(batch, into: take)
      if assembler.needsKeyFrame, !batch.packets.isEmpty { requestKeyFrame() }
      reportDrops(of: &assembler)
    }
  }

  func finish() {
    assembler.withLock { assembler in
      assembler.discard()
      reportDrops(of: &assembler)
    }
    ending()
  }

  private func reportDrops(of assembler: inout FrameAssembler) {
    if let dropped, !assembler.drops.isEmpty { dropped(assembler.drops.take()) }
  }
}
