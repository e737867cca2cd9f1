import Basics

extension OutboundStatistics {
  public var codec: Codec {
    get { Codec(mediaCodec) }
    set { mediaCodec = MediaCodec(newValue) }
  }
}

extension InboundStatistics {
  public var codec: Codec {
    get { Codec(mediaCodec) }
    set { mediaCodec = MediaCodec(newValue) }
  }
}
