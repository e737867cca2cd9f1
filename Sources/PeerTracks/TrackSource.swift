import Basics
import PeerRuntime
import RTP

/// Where a track's packets come from: a local stream, a received track, or a wrapper around another source.
///
/// A new source of frames feeds a `LocalStream`. A new source of packets conforms to this.
package protocol TrackSource: Sendable {
  /// The codecs that it can deliver, best first.
  var codecs: [MediaCodec] { get }
  /// `deliver` runs on `loop`, never within this call, and must not block.
  func subscribe(to codec: MediaCodec, on loop: MediaLoop, deliver: @escaping @Sendable (PacketBatch) -> Void)
    -> Subscription
  func requestKeyFrame(in codec: MediaCodec)
  /// Nil for a source that only passes packets on.
  func encoderStatus(of codec: MediaCodec) -> EncoderStatus?
}

extension TrackSource {
  package func encoderStatus(of codec: MediaCodec) -> EncoderStatus? { nil }
}
