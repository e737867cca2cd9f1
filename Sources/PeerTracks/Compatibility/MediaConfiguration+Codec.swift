import Basics

/// The first release's names for what `codecs` now holds.
extension MediaConfiguration {
  /// The audio codec, in the closed type of the first release.
  public var audioCodec: Codec { Codec(codecs.audio) }

  /// The codec that video is encoded with. H.264 needs `h264`.
  public var videoCodec: Codec {
    get { Codec(codecs.video) }
    set { codecs.video = MediaCodec(newValue) }
  }

  /// The engine holds only Opus and VP8 itself. Without this, it does not receive H.264.
  public var h264: H264Codec? {
    get { codecs.library }
    set { codecs.library = newValue }
  }
}
