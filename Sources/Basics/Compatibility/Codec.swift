/// The codecs of the first release. It gains no case, since that would break a caller's `switch`.
public enum Codec: String, Sendable, CaseIterable {
  case opus, vp8, h264

  public var kind: MediaKind { MediaCodec(self).kind }

  package init(_ codec: MediaCodec) {
    switch codec {
    case .opus: self = .opus
    case .vp8: self = .vp8
    case .h264: self = .h264
    }
  }
}

extension MediaCodec {
  package init(_ codec: Codec) {
    switch codec {
    case .opus: self = .opus
    case .vp8: self = .vp8
    case .h264: self = .h264
    }
  }
}

extension EncodedFrame {
  public var codec: Codec {
    get { Codec(mediaCodec) }
    set { mediaCodec = MediaCodec(newValue) }
  }

  public init(codec: Codec, data: [UInt8], isKeyFrame: Bool, captureTime: Instant) {
    self.init(MediaCodec(codec), data: data, isKeyFrame: isKeyFrame, captureTime: captureTime)
  }
}
