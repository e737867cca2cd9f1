import Basics
import PeerRuntime
import RTP
import Synchronization

/// The H.264 of a connection to Kurento is about to change its sequence parameter set.
package struct SPSChange: DescribedError {
  package let description =
    "The H.264 video changes its format, or has to be encoded from here on. Kurento can follow that only on a new "
    + "connection. To avoid the break, give \(option("copy", swift: "Encoding.copy")) never or \(option("video-codec", swift: "Encoding.videoCodec")) vp8."
}

/// Passes a local stream's video to one connection, and stops before its first change of SPS, whatever the cause.
package final class OneSPSSource: TrackSource {
  /// Fails with `SPSChange`.
  package let stopped = Promise<Never>()
  private let source: any TrackSource
  private let firstSPS = Mutex<[UInt8]?>(nil)

  package init(_ source: any TrackSource) { self.source = source }

  package var codecs: [MediaCodec] { source.codecs }

  package func subscribe(to codec: MediaCodec, on loop: MediaLoop, deliver: @escaping @Sendable (PacketBatch) -> Void)
    -> Subscription
  {
    guard codec == .h264 else { return source.subscribe(to: codec, on: loop, deliver: deliver) }
    return source.subscribe(to: codec, on: loop) { if self.admits($0) { deliver($0) } }
  }

  package func requestKeyFrame(in codec: MediaCodec) { source.requestKeyFrame(in: codec) }
  package func encoderStatus(of codec: MediaCodec) -> EncoderStatus? { source.encoderStatus(of: codec) }

  /// A local stream sends each parameter set as a packet of its own.
  func admits(_ batch: PacketBatch) -> Bool {
    let payloads = batch.packets.lazy.map { batch.bytes[$0.range] }
    if let sps = payloads.first(where: { H264.type(of: $0) == H264.sequenceParameters }) {
      let isSame = firstSPS.withLock { first in
        first = first ?? Array(sps)
        return first?[...] == sps
      }
      if !isSame { stopped.fail(SPSChange()) }
    }
    return stopped.result == nil
  }
}
