/// The name that `CodecLibrary` had when H.264 was its only codec.
public typealias H264Codec = CodecLibrary

extension CodecLibrary {
  package init(
    makeEncoder: @escaping @Sendable (VideoEncoderSettings) throws -> any VideoEncoder,
    makeDecoder: @escaping @Sendable () throws -> any FrameDecoder
  ) {
    self.init(
      makeVideoEncoder: { try makeEncoder($1) }, makeAudioEncoder: { _ in throw CancellationError() },
      makeDecoder: { _ in try makeDecoder() })
  }

  package func makeEncoder(_ settings: VideoEncoderSettings) throws -> any VideoEncoder {
    try makeVideoEncoder(.h264, settings)
  }
}
