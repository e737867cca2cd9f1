import Basics

extension RemoteTrack {
  /// The first that was negotiated. A far end that answered with several may send any, and each frame names its own.
  public var codec: Codec { Codec(mediaCodec) }
}
