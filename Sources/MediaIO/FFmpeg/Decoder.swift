import Basics
import CFFmpeg

/// One of libavcodec's decoders.
final class Decoder {
  private let context: CodecContext
  private let frame = Frame()

  /// Nil if this FFmpeg has no decoder for the track. With `inStep`, each packet yields its picture at once.
  init?(_ parameters: UnsafePointer<AVCodecParameters>, timeBase: AVRational, inStep: Bool) {
    guard let codec = avcodec_find_decoder(parameters.pointee.codec_id) else { return nil }
    context = CodecContext(codec)
    guard avcodec_parameters_to_context(context.pointer, parameters) >= 0 else { return nil }
    context.pointer.pointee.pkt_timebase = timeBase
    context.pointer.pointee.max_pixels = Int64(VideoSize.maxSide * VideoSize.maxSide)
    // Threads cost CPU and memory, so only pictures that one core might not keep up with get them.
    let isLarge = Int(parameters.pointee.width) * Int(parameters.pointee.height) > 1280 * 720
    context.pointer.pointee.thread_count = isLarge ? Int32(min(processorCount, 4)) : 1
    if inStep { context.pointer.pointee.thread_type = FF_THREAD_SLICE }
    guard (try? context.open()) != nil else { return nil }
  }

  /// Nil drains the decoder. Returns false if the packet was damaged, which does not stop later ones.
  @discardableResult
  func decode(_ packet: Packet?, _ take: (UnsafeMutablePointer<AVFrame>) -> Void) -> Bool {
    let status = avcodec_send_packet(context.pointer, packet?.pointer)
    while avcodec_receive_frame(context.pointer, frame.pointer) >= 0 { take(frame.pointer) }
    return status >= 0 || packet == nil
  }
}

/// Codec parameters for a track that comes from no demuxer.
final class CodecParameters {
  let pointer: UnsafeMutablePointer<AVCodecParameters> = avcodec_parameters_alloc()

  /// Stereo at 48 kHz.
  init(audio codec: AVCodecID) {
    (pointer.pointee.codec_type, pointer.pointee.codec_id, pointer.pointee.sample_rate) = (
      AVMEDIA_TYPE_AUDIO, codec, 48_000
    )
    av_channel_layout_default(&pointer.pointee.ch_layout, 2)
  }

  init(video codec: AVCodecID, size: VideoSize? = nil) {
    (pointer.pointee.codec_type, pointer.pointee.codec_id) = (AVMEDIA_TYPE_VIDEO, codec)
    (pointer.pointee.width, pointer.pointee.height) = (
      Int32(clamping: size?.width ?? 0), Int32(clamping: size?.height ?? 0)
    )
  }

  deinit {
    var owned = Optional(pointer)
    avcodec_parameters_free(&owned)
  }
}
