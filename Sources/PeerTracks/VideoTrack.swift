import Basics
import PeerRuntime
import RTP

/// A stream's pictures, in each codec that a connection may settle on. A codec that none uses costs nothing.
struct VideoTrack: TrackSource {
  let configuration: MediaConfiguration
  let lanes: [VideoPipeline]

  init(codecs: [MediaCodec], configuration: MediaConfiguration, failure: Promise<Never>) {
    self.configuration = configuration
    lanes = codecs.filter { $0.kind == .video }.map {
      VideoPipeline(codec: $0, configuration: configuration, failure: failure)
    }
  }

  var codecs: [MediaCodec] { lanes.map(\.codec) }

  func subscribe(to codec: MediaCodec, on loop: MediaLoop, deliver: @escaping @Sendable (PacketBatch) -> Void)
    -> Subscription
  {
    defer { requestKeyFrame(in: codec) }
    return lanes.first { $0.codec == codec }?.fanout.subscribe(on: loop, deliver: deliver) ?? Subscription {}
  }

  func encoderStatus(of codec: MediaCodec) -> EncoderStatus? { lanes.first { $0.codec == codec }?.status }
  func requestKeyFrame(in codec: MediaCodec) { lanes.first { $0.codec == codec }?.requestKeyFrame() }
}
