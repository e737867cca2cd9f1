import Basics
import CFFmpeg

/// An open input of libavformat. Its calls block, and its `Interrupter` ends them.
final class Demuxer {
  typealias Stream = UnsafeMutablePointer<AVStream>

  private var context: UnsafeMutablePointer<AVFormatContext>?
  private let interrupter: Interrupter
  private let input: CustomIO?
  private var lastReadTime = Duration.zero

  /// `options` must name the protocols that the input may use.
  init(url: String, input: CustomIO? = nil, options: [String: String], interrupter: Interrupter) throws(FFmpegError) {
    FFmpeg.setUp
    (self.interrupter, self.input) = (interrupter, input)
    var context = avformat_alloc_context()
    context?.pointee.pb = input?.context
    context?.pointee.interrupt_callback = AVIOInterruptCB(
      callback: { Unmanaged<Interrupter>.fromOpaque($0!).takeUnretainedValue().shouldGiveUp ? 1 : 0 },
      opaque: Unmanaged.passUnretained(interrupter).toOpaque())
    try FFmpeg.check(FFmpeg.withOptions(options) { avformat_open_input(&context, url, nil, &$0) })
    self.context = context
    try FFmpeg.check(avformat_find_stream_info(context, nil))
  }

  deinit { avformat_close_input(&context) }

  var duration: Duration? { context.flatMap { AVRational(num: 1, den: AV_TIME_BASE).span(of: $0.pointee.duration) } }

  /// Whether the format's timestamps may jump, as those of a transport stream do.
  var allowsJumps: Bool { (context?.pointee.iformat.pointee.flags ?? 0) & AVFMT_TS_DISCONT != 0 }

  /// Whether the last packet was there without waiting.
  var isAheadOfUs: Bool { lastReadTime < .milliseconds(5) }

  private var streams: [Stream] {
    UnsafeBufferPointer(start: context?.pointee.streams, count: Int(context?.pointee.nb_streams ?? 0)).compactMap { $0 }
  }

  /// The file's default track of that type, else its first. Cover art is not video.
  func stream(of type: AVMediaType) -> Stream? {
    let candidates = streams.filter {
      $0.pointee.codecpar.pointee.codec_type == type && $0.pointee.disposition & AV_DISPOSITION_ATTACHED_PIC == 0
    }
    return candidates.first { $0.pointee.disposition & AV_DISPOSITION_DEFAULT != 0 } ?? candidates.first
  }

  func frameRate(of stream: Stream) -> Double? {
    [stream.pointee.avg_frame_rate, av_guess_frame_rate(context, stream, nil)].compactMap(\.value).first { $0 <= 240 }
  }

  func aspectOfPixels(in stream: Stream) -> Double { av_guess_sample_aspect_ratio(context, stream, nil).value ?? 1 }

  /// Nil at the end.
  func read() throws(FFmpegError) -> Packet? {
    let (packet, start) = (Packet(), Instant.now)
    let status = av_read_frame(context, packet.pointer)
    lastReadTime = .now - start
    if status == SHIM_AVERROR_EOF { return nil }
    try FFmpeg.check(status)
    return packet
  }
}
