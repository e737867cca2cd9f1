import Basics
import CFFmpeg

/// One of libavcodec's decoders.
final class Decoder {
  private let parameters: CodecParameters
  private let timeBase: AVRational
  private let inStep: Bool
  /// Nil while it rests.
  private var context: CodecContext?
  private let frame = Frame()

  /// Nil if this FFmpeg has no decoder for the track. With `inStep`, each packet yields its frame at once.
  init?(_ stated: UnsafePointer<AVCodecParameters>, timeBase: AVRational, inStep: Bool) {
    parameters = CodecParameters(video: AV_CODEC_ID_NONE)
    self.timeBase = timeBase
    self.inStep = inStep
    guard avcodec_parameters_copy(parameters.pointer, stated) >= 0, open() != nil else { return nil }
  }

  /// For received frames, whose times are in nanoseconds.
  convenience init?(_ codec: MediaCodec) {
    let parameters = CodecParameters(codec)
    defer { withExtendedLifetime(parameters) {} }
    self.init(parameters.pointer, timeBase: FFmpeg.nanoseconds, inStep: true)
  }

  /// Nil drains the decoder. Returns false if the packet was damaged, which does not stop later ones.
  @discardableResult
  func decode(_ packet: Packet?, _ take: (UnsafeMutablePointer<AVFrame>) -> Void) -> Bool {
    guard let context = context ?? open() else { return false }
    let status = avcodec_send_packet(context.pointer, packet?.pointer)
    while avcodec_receive_frame(context.pointer, frame.pointer) >= 0 { take(frame.pointer) }
    return status >= 0 || packet == nil
  }

  /// Frees its pictures and threads. The next packet has to be a key frame.
  func rest() { context = nil }

  private func open() -> CodecContext? {
    let parameters = parameters.pointer
    guard let codec = avcodec_find_decoder(parameters.pointee.codec_id) else { return nil }
    let context = CodecContext(codec)
    guard avcodec_parameters_to_context(context.pointer, parameters) >= 0 else { return nil }
    context.pointer.pointee.pkt_timebase = timeBase
    context.pointer.pointee.max_pixels = Int64(VideoSize.maxSide * VideoSize.maxSide)
    // Threads cost CPU and memory, so only frames that one core might not keep up with get them.
    let isLarge = Int(parameters.pointee.width) * Int(parameters.pointee.height) > 1280 * 720
    context.pointer.pointee.thread_count = isLarge ? Int32(min(processorCount, 4)) : 1
    if inStep { context.pointer.pointee.thread_type = FF_THREAD_SLICE }
    // dav1d has threads of its own, and only this flag keeps it from giving each a frame.
    if inStep, codec.pointee.id == AV_CODEC_ID_AV1 { context.pointer.pointee.flags |= AV_CODEC_FLAG_LOW_DELAY }
    if (try? context.open()) != nil { self.context = context }
    return self.context
  }
}

/// Codec parameters for a track that comes from no demuxer.
final class CodecParameters {
  let pointer: UnsafeMutablePointer<AVCodecParameters> = avcodec_parameters_alloc()

  convenience init(_ codec: MediaCodec, size: VideoSize? = nil) {
    self.init(video: codec.ffmpegID, size: size)
    pointer.pointee.describe(codec)
  }

  init(video codec: AVCodecID, size: VideoSize? = nil) {
    pointer.pointee.codec_type = AVMEDIA_TYPE_VIDEO
    pointer.pointee.codec_id = codec
    pointer.pointee.width = Int32(clamping: size?.width ?? 0)
    pointer.pointee.height = Int32(clamping: size?.height ?? 0)
  }

  deinit {
    var owned = Optional(pointer)
    avcodec_parameters_free(&owned)
  }
}

extension AVCodecParameters {
  /// Sets all that the codec table knows.
  mutating func describe(_ codec: MediaCodec) {
    codec_id = codec.ffmpegID
    codec_type = codec.kind == .audio ? AVMEDIA_TYPE_AUDIO : AVMEDIA_TYPE_VIDEO
    guard codec.kind == .audio else { return }
    sample_rate = Int32(codec.clockRate)
    av_channel_layout_default(&ch_layout, Int32(codec.channelCount))
  }
}
