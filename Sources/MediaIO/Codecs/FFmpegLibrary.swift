import Basics
import CFFmpeg

extension CodecLibrary {
  /// The coders of libavcodec. `encoder` names one of its H.264 encoders, such as a board's `h264_v4l2m2m`.
  public static func ffmpeg(encoder: String? = nil) -> CodecLibrary {
    CodecLibrary(
      makeVideoEncoder: { codec, settings in
        try FFmpegVideoEncoder(codec, named: codec == .h264 ? encoder : nil, settings)
      },
      makeAudioEncoder: { try FFmpegAudioEncoder($0) },
      makeDecoder: { try FFmpegFrameDecoder($0) }, makeJPEG: { try $0.jpeg() }, sizeOfKeyFrame: \.videoSize)
  }
}

enum FFmpegCoderError: DescribedError {
  case unknownEncoder(MediaCodec, name: String?, available: [String])
  case encoderFailed(name: String, reason: String)
  case noDecoder(MediaCodec)
  case undecodable(MediaCodec)

  var description: String {
    switch self {
    case .unknownEncoder(let codec, let name, let available):
      "This FFmpeg has no \(codec.name) encoder\(name.map { " " + $0.quoted } ?? ""). "
        + (available.isEmpty
          ? "Use \(MediaCodec.preferred(for: codec.kind).name)."
          : "Choose one of: \(available.joined(separator: ", ")).")
    case .encoderFailed(let name, let reason):
      "The encoder \(name) failed (\(reason)). Check that this machine has its hardware and driver, or use another."
    case .noDecoder(let codec): "This FFmpeg has no \(codec.name) decoder. Install one that has."
    case .undecodable(let codec): "A frame of \(codec.name) could not be decoded. Check the sender's encoder."
    }
  }
}

extension MediaCodec {
  var ffmpegID: AVCodecID { avcodec_descriptor_get_by_name(ffmpegName)?.pointee.id ?? AV_CODEC_ID_NONE }

  /// Of audio.
  var channelCount: Int { sdp.channels ?? 1 }
}

extension EncodedFrame {
  /// As a key frame states it. Nil if it states none that can be used.
  package var videoSize: VideoSize? {
    (mediaCodec.bitstream.size(ofKeyFrame: data) ?? parsedSize).flatMap { $0.isUsable ? $0 : nil }
  }

  private var parsedSize: VideoSize? {
    guard let decoder = avcodec_find_decoder(mediaCodec.ffmpegID),
      let parser = av_parser_init(Int32(mediaCodec.ffmpegID.rawValue))
    else { return nil }
    defer { av_parser_close(parser) }
    parser.pointee.flags |= PARSER_FLAG_COMPLETE_FRAMES
    let context = CodecContext(decoder)
    let packet = Packet(data, time: .zero)
    var output: UnsafeMutablePointer<UInt8>?
    var length: Int32 = 0
    withExtendedLifetime((context, packet)) {
      _ = av_parser_parse2(
        parser, context.pointer, &output, &length, packet.pointer.pointee.data, Int32(packet.size), 0, 0, 0)
    }
    return VideoSize(width: Int(parser.pointee.width), height: Int(parser.pointee.height))
  }
}
