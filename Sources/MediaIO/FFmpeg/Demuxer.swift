import Basics
import CFFmpeg

/// An input of libavformat: open it, analyze it, then read it. Its calls block, and its `Interrupter` ends them.
final class Demuxer {
  typealias Stream = UnsafeMutablePointer<AVStream>
  private typealias Opener =
    @convention(c) (
      UnsafeMutablePointer<AVFormatContext>?, UnsafeMutablePointer<UnsafeMutablePointer<AVIOContext>?>?,
      UnsafePointer<CChar>?, Int32, UnsafeMutablePointer<OpaquePointer?>?
    ) -> Int32

  let interrupter: Interrupter
  /// Asked about the input's URL and each one that the input names, such as a playlist's segments.
  var mayOpen: (_ url: String) -> Bool = { _ in true }
  /// Given to each of those. FFmpeg does not itself pass TLS options on from a playlist to its segments.
  var protocolOptions: [String: String] = [:]
  private(set) var hasRefusedToOpen = false

  private var context: UnsafeMutablePointer<AVFormatContext>?
  private let defaultOpener: Opener?
  private var input: CustomIO?
  private var readElsewhere: (() throws(FFmpegError) -> Packet?)?
  private var lastReadTime = Duration.zero

  init(interrupter: Interrupter) {
    FFmpeg.setUp
    self.interrupter = interrupter
    context = avformat_alloc_context()
    defaultOpener = context?.pointee.io_open
    context?.pointee.interrupt_callback = interrupter.callback
    context?.pointee.opaque = Unmanaged.passUnretained(self).toOpaque()
    context?.pointee.io_open = { context, result, url, flags, options in
      guard let opaque = context?.pointee.opaque, let url else { return -EPERM }
      let demuxer = Unmanaged<Demuxer>.fromOpaque(opaque).takeUnretainedValue()
      guard demuxer.mayOpen(String(cString: url)) else {
        demuxer.hasRefusedToOpen = true
        return -EPERM
      }
      var ownOptions: OpaquePointer?
      defer { av_dict_free(&ownOptions) }
      return withUnsafeMutablePointer(to: &ownOptions) { ownOptions in
        let options = options ?? ownOptions
        for (name, value) in demuxer.protocolOptions { av_dict_set(options, name, value, 0) }
        return demuxer.defaultOpener?(context, result, url, flags, options) ?? -EPERM
      }
    }
  }

  deinit { avformat_close_input(&context) }

  /// `options` must name the protocols that the input may use.
  func open(_ url: String, format: String? = nil, options: [String: String]) throws(FFmpegError) {
    let format = format.flatMap { av_find_input_format($0) }
    // The call frees the context if it fails, and calls back into this object meanwhile.
    var opened = context
    defer { context = opened }
    try FFmpeg.check(FFmpeg.withOptions(options) { avformat_open_input(&opened, url, format, &$0) })
  }

  func open(_ input: CustomIO, format: String? = nil, options: [String: String]) throws(FFmpegError) {
    read(from: input)
    try open("", format: format, options: options)
  }

  /// For an input whose header comes from elsewhere than its packets.
  func read(from input: CustomIO) {
    context?.pointee.pb = input.context
    self.input = input
  }

  /// Reads until the streams' parameters are known. What it reads is not lost.
  func analyze() throws(FFmpegError) {
    // RTSP has named every codec by now, and the analysis would wait in vain for one that FFmpeg does not know.
    let unknown = ["rtsp", "sdp"].contains(formatName) ? streams.filter { $0.codec == AV_CODEC_ID_NONE } : []
    let types = unknown.map(\.type)
    for stream in unknown { stream.pointee.codecpar.pointee.codec_type = AVMEDIA_TYPE_DATA }
    try FFmpeg.check(avformat_find_stream_info(context, nil))
    for (stream, type) in zip(unknown, types) { stream.pointee.codecpar.pointee.codec_type = type }
  }

  /// Nil for a stream with no end.
  var duration: Duration? {
    let stated = context.flatMap { AVRational(num: 1, den: AV_TIME_BASE).span(of: $0.pointee.duration) }
    return stated == .zero ? nil : stated
  }

  var formatName: String { context?.pointee.iformat.map { String(cString: $0.pointee.name) } ?? "" }

  /// Whether the format's timestamps may jump, as those of a transport stream do.
  var allowsJumps: Bool { (context?.pointee.iformat.pointee.flags ?? 0) & AVFMT_TS_DISCONT != 0 }

  /// Whether the last packet was there without waiting.
  var isAheadOfUs: Bool { lastReadTime < .milliseconds(5) }

  private var streams: [Stream] {
    UnsafeBufferPointer(start: context?.pointee.streams, count: Int(context?.pointee.nb_streams ?? 0)).compactMap { $0 }
  }

  /// The default track of that kind, else the first, of those that can be decoded if any can. Cover art is not video.
  func stream(of kind: MediaKind) -> Stream? {
    let type = kind == .audio ? AVMEDIA_TYPE_AUDIO : AVMEDIA_TYPE_VIDEO
    let all = streams.filter { $0.type == type && $0.pointee.disposition & AV_DISPOSITION_ATTACHED_PIC == 0 }
    let decodable = all.filter { avcodec_find_decoder($0.codec) != nil }
    return decodable.first { $0.pointee.disposition & AV_DISPOSITION_DEFAULT != 0 } ?? decodable.first ?? all.first
  }

  /// Spares the download of the variants of an HLS stream that are not played.
  func skipStreams(except wanted: [Int32]) {
    for stream in streams where !wanted.contains(stream.pointee.index) { stream.pointee.discard = AVDISCARD_ALL }
  }

  func frameRate(of stream: Stream) -> Double? {
    [stream.pointee.avg_frame_rate, av_guess_frame_rate(context, stream, nil)].compactMap(\.value).first { $0 <= 240 }
  }

  func aspectOfPixels(in stream: Stream) -> Double { av_guess_sample_aspect_ratio(context, stream, nil).value ?? 1 }

  /// The ticks in a second, for each stream of an input whose time bases are those of RTP.
  var clockRates: [Int] { streams.map { Int($0.pointee.time_base.den) } }

  /// From now on the packets of the analyzed streams come from `read`. What the analysis has read is let go.
  func takePackets(from read: @escaping () throws(FFmpegError) -> Packet?) {
    avformat_flush(context)
    readElsewhere = read
  }

  /// Nil at the end.
  func read() throws(FFmpegError) -> Packet? {
    if let readElsewhere { return try readElsewhere() }
    let packet = Packet()
    let start = Instant.now
    var status: Int32
    repeat { status = av_read_frame(context, packet.pointer) } while status == -EAGAIN && !interrupter.shouldGiveUp
    lastReadTime = .now - start
    if status == SHIM_AVERROR_EOF { return nil }
    try FFmpeg.check(status)
    packet.hasSenderTime = av_packet_get_side_data(packet.pointer, AV_PKT_DATA_PRFT, nil) != nil
    return packet
  }
}

extension Demuxer.Stream {
  fileprivate var type: AVMediaType { pointee.codecpar.pointee.codec_type }
  fileprivate var codec: AVCodecID { pointee.codecpar.pointee.codec_id }
}
