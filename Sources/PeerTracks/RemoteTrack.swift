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
  public let mediaCodec: MediaCodec
  /// Audio or video.
  public var kind: MediaKind { mediaCodec.kind }

  private struct State {
    var sinks: [any TrackSink] = []
    /// Made when the track is first used as a source.
    var forwarder: Forwarder?
    var hasEnded = false
  }

  /// The most that those who get this track from here can take, in bits per second.
  package let onwardLimit = Mutex<Int?>(nil)

  /// Where its decoder comes from.
  let coders: CodecConfiguration
  private let askForKeyFrame: @Sendable () -> Void
  private let state = Mutex(State())
  private let ended = Promise<Void>()

  package init(
    _ label: TrackLabel, on stream: StreamID, codec: MediaCodec, codecs: CodecConfiguration,
    askForKeyFrame: @escaping @Sendable () -> Void
  ) {
    id = label.id
    streamName = label.streamName
    mid = stream.mid
    rid = stream.rid
    mediaCodec = codec
    coders = codecs
    self.askForKeyFrame = askForKeyFrame
  }

  /// Does nothing for audio.
  public func requestKeyFrame() {
    if kind == .video { askForKeyFrame() }
  }

  /// A track ends when its sender removes it, or when its connection ends.
  public var hasEnded: Bool { state.withLock { $0.hasEnded } }

  /// Returns once the track has ended. It throws only if the task is cancelled.
  public func waitUntilEnded() async throws { try await ended.value }

  /// Asks the sender to stay under this rate. Nil lifts the limit.
  package func limitRate(to limit: Int?) {
    onwardLimit.withLock { $0 = limit.map { max($0, Fanout.minSharedVideoRate) } }
  }

  /// A sink that is added after the end is finished at once.
  @discardableResult
  package func add(_ sink: any TrackSink) -> Subscription {
    let isAdded = state.withLock { state in
      if !state.hasEnded { state.sinks.append(sink) }
      return !state.hasEnded
    }
    if !isAdded { sink.finish() }
    return Subscription { self.state.withLock { $0.sinks.removeAll { $0 === sink } } }
  }

  package func deliver(_ batch: PacketBatch) {
    for sink in state.withLock({ $0.sinks }) { sink.receive(batch) }
  }

  package func end() {
    let sinks = state.withLock { state in
      defer { state = State(hasEnded: true) }
      return state.sinks
    }
    for sink in sinks { sink.finish() }
    ended.succeed(())
  }
}

/// A received track can be sent on like any other source.
extension RemoteTrack: TrackSource {
  package var codecs: [MediaCodec] { [mediaCodec] }

  package func subscribe(to codec: MediaCodec, on loop: MediaLoop, deliver: @escaping @Sendable (PacketBatch) -> Void)
    -> Subscription
  {
    let (forwarder, isNew) = state.withLock { state in
      if let forwarder = state.forwarder { return (forwarder, false) }
      let forwarder = Forwarder(codecs: codecs)
      if !state.hasEnded { state.forwarder = forwarder }
      return (forwarder, true)
    }
    if isNew { forwarder.forward(self) }
    return forwarder.subscribe(to: codec, on: loop, deliver: deliver)
  }

  package func requestKeyFrame(in codec: MediaCodec) { requestKeyFrame() }
}

extension [RemoteTrack] {
  package func first(of kind: MediaKind) -> RemoteTrack? { first { $0.kind == kind } }
}
