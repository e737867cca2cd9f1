import Basics

/// Which codecs are sent and received. Any but Opus, VP8 and H.264 is negotiated only if it is named here.
public struct CodecConfiguration: Sendable {
  /// What raw video is encoded with.
  public var video = MediaCodec.vp8
  /// What raw audio is encoded with.
  public var audio = MediaCodec.opus
  /// Further codecs that the far end may send. Their encoded frames can be read and forwarded with no `library`.
  public var alsoReceived: [MediaCodec] = []
  /// The engine itself codes only Opus and VP8, and encodes VP9. Without a library, it does not receive H.264 unasked.
  public var library: CodecLibrary?

  /// Opus and VP8.
  public init() {}

  /// In the order of the table, in which the default ones come first.
  package var received: [MediaCodec] {
    MediaCodec.allCases.filter { codec in
      guard codec.isDefault else { return codec == video || codec == audio || alsoReceived.contains(codec) }
      return codec.decoder != .library || library != nil || alsoReceived.contains(codec)
    }
  }

  package func canEncode(_ codec: MediaCodec) -> Bool { obstacle(toEncoding: codec) == nil }

  /// Why there is no encoder for it.
  package func obstacle(toEncoding codec: MediaCodec) -> CodecError? {
    guard let encoder = codec.encoder else { return .noEncoder(codec) }
    return encoder == .library && library == nil ? .noLibrary(codec) : nil
  }

  package func makeVideoEncoder(_ codec: MediaCodec, _ settings: VideoEncoderSettings) throws -> any VideoEncoder {
    if let obstacle = obstacle(toEncoding: codec) { throw obstacle }
    if codec.encoder == .libvpx { return try VPXEncoder(codec, settings) }
    return try requireLibrary(for: codec).makeVideoEncoder(codec, settings)
  }

  package func makeAudioEncoder(_ codec: MediaCodec) throws -> any AudioEncoder {
    codec.encoder == .libopus ? try OpusEncoder() : try requireLibrary(for: codec).makeAudioEncoder(codec)
  }

  func makeDecoder(_ codec: MediaCodec) throws -> any FrameDecoder {
    switch codec.decoder {
    case .libopus: try OpusDecoder()
    case .libvpx: try VP8Decoder()
    case .library: try requireLibrary(for: codec).makeDecoder(codec)
    }
  }

  func size(ofKeyFrame frame: EncodedFrame) -> VideoSize? {
    let size = frame.mediaCodec.bitstream.size(ofKeyFrame: frame.data) ?? library?.sizeOfKeyFrame(frame)
    return size?.isUsable == true ? size : nil
  }

  private func requireLibrary(for codec: MediaCodec) throws(CodecError) -> CodecLibrary {
    guard let library else { throw .noLibrary(codec) }
    return library
  }
}
