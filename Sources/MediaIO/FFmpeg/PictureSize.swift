import Basics
import CFFmpeg

extension EncodedFrame {
  /// As a key frame states it.
  var pictureSize: VideoSize? {
    (mediaCodec == .h264 ? H264.size(ofKeyFrame: data) : VP8.size(of: data.span)).flatMap { $0.isUsable ? $0 : nil }
  }
}

extension H264 {
  fileprivate static func size(ofKeyFrame data: [UInt8]) -> VideoSize? {
    guard let codec = avcodec_find_decoder(AV_CODEC_ID_H264),
      let parser = av_parser_init(Int32(AV_CODEC_ID_H264.rawValue))
    else { return nil }
    defer { av_parser_close(parser) }
    parser.pointee.flags |= PARSER_FLAG_COMPLETE_FRAMES
    let (context, packet) = (CodecContext(codec), Packet(data, time: .zero))
    var (output, length) = (UnsafeMutablePointer<UInt8>?.none, Int32(0))
    av_parser_parse2(
      parser, context.pointer, &output, &length, packet.pointer.pointee.data, Int32(packet.size), 0, 0, 0)
    return VideoSize(width: Int(parser.pointee.width), height: Int(parser.pointee.height))
  }
}
