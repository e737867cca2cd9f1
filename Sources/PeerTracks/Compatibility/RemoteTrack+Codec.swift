import Basics

extension RemoteTrack {
  /// Use `mediaCodec` for a track that may be in a newer codec.
  public var codec: Codec { Codec(mediaCodec) }
}
