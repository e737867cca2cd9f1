import Basics
import PeerRuntime
import RTP
import Synchronization

/// Audio or video that a connection receives. Nothing is assembled or decoded until someone asks.
public final class RemoteTrack: Sendable {
  /// The sender's id for it, or else its mid.
  public let id: String
  /// Tracks with one name play together. Nil is the sender's main stream.
  public let streamName: String?
  /// The section that carries it.
  public let mid: String
  /// Its simulcast layer, if it is one.
  public let rid: String?
  /// The first that was negotiated. A far end that answered with several may send any, and each frame names its own.
  package let mediaCodec: MediaCodec
  public var kind: MediaKind { mediaCodec.kind }

  /// Nil marks the end of the track.
  package typealias Listener<Item> = @Sendable (Item?) -> Void

  private struct State {
    var listeners: [(id: Int, call: Listener<PacketBatch>)] = []
    var lastID = 0
    var hasEnded = false
  }

  /// Frames that wait for a decoder or a reader: over a second of either kind, and a replayed group of pictures.
  private static let maxWaitingFrames = 256

  /// The most that those who get this track from here can take, in bits per second.
  package let onwardLimit = Mutex<Int?>(nil)

  private let h264: H264Codec?
  private let askForKeyFrame: @Sendable () -> Void
  private let state = Mutex(State())

  package init(
    _ label: TrackLabel, on stream: StreamID, codec: MediaCodec, h264: H264Codec?,
    askForKeyFrame: @escaping @Sendable () -> Void
  ) {
    id = label.id
    streamName = label.streamName
    mid = stream.mid
    rid = stream.rid
    mediaCodec = codec
    self.h264 = h264
    self.askForKeyFrame = askForKeyFrame
  }

  /// Does nothing for audio.
  public func requestKeyFrame() {
    if kind == .video { askForKeyFrame() }
  }

  /// Whole frames, from a key frame on, until the connection ends. A reader that falls 256 frames behind misses
  /// frames up to the next key frame.
  public func encodedFrames() -> AsyncStream<EncodedFrame> {
    let (frames, sink) = AsyncStream.makeStream(
      of: EncodedFrame.self, bufferingPolicy: .bufferingOldest(Self.maxWaitingFrames))
    let subscription = onEncodedFrame { frame in
      if case .dropped = sink.yield(frame) { false } else { true }
    } ending: {
      sink.finish()
    }
    sink.onTermination = { _ in subscription.cancel() }
    return frames
  }

  /// Pictures or sound, until the connection ends. A reader that falls a second behind misses the oldest.
  public func decodedFrames() -> AsyncStream<DecodedFrame> {
    let (frames, sink) = AsyncStream.makeStream(
      of: DecodedFrame.self, bufferingPolicy: .bufferingNewest(kind == .audio ? 50 : 30))
    let subscription = onDecodedFrame { frame in
      if let frame { sink.yield(frame) } else { sink.finish() }
    }
    sink.onTermination = { _ in subscription.cancel() }
    return frames
  }

  /// The listener runs on the connection's loop, and must not block.
  package func onPackets(_ listener: @escaping Listener<PacketBatch>) -> Subscription {
    let id = state.withLock { state -> Int? in
      guard !state.hasEnded else { return nil }
      state.lastID += 1
      state.listeners.append((state.lastID, listener))
      return state.lastID
    }
    if id == nil { listener(nil) }
    return Subscription { self.state.withLock { $0.listeners.removeAll { $0.id == id } } }
  }

  /// `take` runs on the connection's loop. When it returns false, the next frame that it gets is a key frame.
  ///
  /// `dropped` is told of all that arrives and is not offered to `take`.
  package func onEncodedFrame(
    _ take: @escaping @Sendable (EncodedFrame) -> Bool, dropped: (@Sendable (DropCounts) -> Void)? = nil,
    ending: @escaping @Sendable () -> Void
  ) -> Subscription {
    let assembler = Mutex(FrameAssembler())
    return onPackets { [askForKeyFrame, kind] batch in
      assembler.withLock { assembler in
        if let batch {
          assembler.assemble(batch, into: take)
          if assembler.needsKeyFrame, kind == .video, !batch.packets.isEmpty { askForKeyFrame() }
        } else {
          assembler.discard()
        }
        if let dropped, !assembler.drops.isEmpty { dropped(assembler.drops.take()) }
      }
      if batch == nil { ending() }
    }
  }

  /// The listener runs on the codec pool.
  package func onDecodedFrame(_ listener: @escaping Listener<DecodedFrame>) -> Subscription {
    let worker = CodecWorker(TrackDecoder(h264: h264))
    return onEncodedFrame { [askForKeyFrame] frame in
      worker.submit(limit: Self.maxWaitingFrames) { decoder in
        guard let decoded = decoder.decode(frame) else { return askForKeyFrame() }
        for frame in decoded { listener(frame) }
      }
    } ending: {
      worker.submit(limit: .max) { _ in listener(nil) }
    }
  }

  package func deliver(_ batch: PacketBatch) {
    for listener in state.withLock({ $0.listeners }) { listener.call(batch) }
  }

  package func end() {
    let listeners = state.withLock { state in
      defer { state = State(hasEnded: true) }
      return state.listeners
    }
    for listener in listeners { listener.call(nil) }
  }
}

extension [RemoteTrack] {
  package func first(of kind: MediaKind) -> RemoteTrack? { first { $0.kind == kind } }
}
