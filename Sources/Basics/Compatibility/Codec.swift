/// The codecs of the first release. It gains no case, since that would break a caller's `switch`.
public enum Codec: String, Sendable, CaseIterable {
  case opus, vp8, h264

  /// Audio or video.
  public var kind: MediaKind { MediaCodec(self).kind }

  /// A codec that has no case here appears as Opus or VP8. Only a program that asks for such a codec meets one.
  package init(_ codec: MediaCodec) {
    self = Codec.allCases.first { MediaCodec($0) == codec } ?? (codec.kind == .audio ? .opus : .vp8)
  }
}

extension MediaCodec {
  /// The same codec, in the open type.
  public init(_ codec: Codec) {
    switch codec {
    case .opus: self = .opus
    case .vp8: self = .vp8
    case .h264: self = .h264
    }
  }
}

extension EncodedFrame {
  /// Use `mediaCodec` for a frame that may be in a newer codec.
  public var codec: Codec {
    get { Codec(mediaCodec) }
    set { mediaCodec = MediaCodec(newValue) }
  }

  /// A frame of Opus, VP8 or H.264.
  public init(codec: Codec, data: [UInt8], isKeyFrame: Bool, captureTime: Instant) {
    self.init(MediaCodec(codec), data: data, isKeyFrame: isKeyFrame, captureTime: captureTime)
  }
}
