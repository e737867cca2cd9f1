import Basics
import PeerRuntime
import RTP

/// Makes a local stream's audio or video into packets of one codec.
protocol Pipeline: Sendable {
  var codec: MediaCodec { get }
  var fanout: Fanout { get }
  var encoderStatus: EncoderStatus? { get }
  func requestKeyFrame()
}

/// A local stream's audio or video, in each codec that a connection may settle on. A codec that none uses costs nothing.
struct LocalTrack<KindOfPipeline: Pipeline>: TrackSource {
  let pipelines: [KindOfPipeline]

  /// Nil if there are no pipelines.
  init?(_ pipelines: [KindOfPipeline]) {
    guard !pipelines.isEmpty else { return nil }
    self.pipelines = pipelines
  }

  var codecs: [MediaCodec] { pipelines.map(\.codec) }

  func pipeline(for codec: MediaCodec) -> KindOfPipeline? { pipelines.first { $0.codec == codec } }

  func subscribe(to codec: MediaCodec, on loop: MediaLoop, deliver: @escaping @Sendable (PacketBatch) -> Void)
    -> Subscription
  {
    defer { requestKeyFrame(in: codec) }
    return pipeline(for: codec)?.fanout.subscribe(on: loop, deliver: deliver) ?? Subscription {}
  }

  func encoderStatus(of codec: MediaCodec) -> EncoderStatus? { pipeline(for: codec)?.encoderStatus }
  func requestKeyFrame(in codec: MediaCodec) { pipeline(for: codec)?.requestKeyFrame() }
}
