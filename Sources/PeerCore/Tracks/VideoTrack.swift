import Basics
import EventLoop
import RTP

/// A stream's pictures, in each codec that a connection may settle on. A codec that none uses costs nothing.
struct VideoTrack: TrackFeed {
  let configuration: MediaConfiguration
  let lanes: [VideoLane]

  init(codecs: [Codec], configuration: MediaConfiguration, failure: Promise<Never>) {
    self.configuration = configuration
    lanes = codecs.filter { $0.kind == .video }.map {
      VideoLane(codec: $0, configuration: configuration, failure: failure)
    }
  }

  var codecs: [Codec] { lanes.map(\.codec) }

  func subscribe(to codec: Codec, on loop: MediaLoop, deliver: @escaping @Sendable (PacketBatch) -> Void)
    -> Subscription
  {
    defer { requestKeyFrame(in: codec) }
    return lanes.first { $0.codec == codec }?.fanout.subscribe(on: loop, deliver: deliver) ?? Subscription {}
  }

  func encoderStatus(of codec: Codec) -> EncoderStatus? { lanes.first { $0.codec == codec }?.status }
  func requestKeyFrame(in codec: Codec) { lanes.first { $0.codec == codec }?.requestKeyFrame() }
}
