import Basics

extension Encoding {
  /// `mediaVideoCodec` can name the newer codecs too.
  public var videoCodec: Codec? {
    get { mediaVideoCodec.map(Codec.init) }
    set { mediaVideoCodec = newValue.map(MediaCodec.init) }
  }
}
