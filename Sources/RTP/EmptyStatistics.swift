import Basics

// For tracks that are counted outside an RTP session.

extension OutboundStatistics {
  package init(_ codec: MediaCodec) { self.init(mediaCodec: codec) }
}

extension InboundStatistics {
  package init(_ codec: MediaCodec) { self.init(mediaCodec: codec) }
}
