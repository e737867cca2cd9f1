import Basics

extension OutboundStatistics {
  /// The codec, in the closed type of the first release.
  public var codec: Codec {
    get { Codec(mediaCodec) }
    set { mediaCodec = MediaCodec(newValue) }
  }
}

extension InboundStatistics {
  /// The codec, in the closed type of the first release.
  public var codec: Codec {
    get { Codec(mediaCodec) }
    set { mediaCodec = MediaCodec(newValue) }
  }
}
