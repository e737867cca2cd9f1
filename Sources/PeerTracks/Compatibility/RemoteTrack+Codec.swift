import Basics
import RTP

extension RemoteTrack {
  /// Use `mediaCodec` for a track that may be in a newer codec.
  public var codec: Codec { Codec(mediaCodec) }

  package convenience init(
    _ label: TrackLabel, on stream: StreamID, codec: MediaCodec, h264: H264Codec?,
    askForKeyFrame: @escaping @Sendable () -> Void
  ) {
    var codecs = CodecConfiguration()
    codecs.library = h264
    self.init(label, on: stream, codec: codec, codecs: codecs, askForKeyFrame: askForKeyFrame)
  }
}
