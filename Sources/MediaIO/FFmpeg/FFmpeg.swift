import Basics
import CFFmpeg

/// A negative status from one of FFmpeg's libraries.
struct FFmpegError: DescribedError {
  let code: Int32

  var description: String {
    var text = [CChar](repeating: 0, count: 128)
    av_strerror(code, &text, text.count)
    return String(decoding: text.prefix { $0 != 0 }.map(UInt8.init(bitPattern:)), as: UTF8.self)
  }
}

enum FFmpeg {
  /// FFmpeg's own log would print URLs with their passwords.
  static let setUp: Void = av_log_set_level(AV_LOG_QUIET)

  static func check(_ status: Int32) throws(FFmpegError) {
    if status < 0 { throw FFmpegError(code: status) }
  }

  static func withOptions<Result>(_ options: [String: String], _ body: (inout OpaquePointer?) -> Result) -> Result {
    var dictionary: OpaquePointer?
    defer { av_dict_free(&dictionary) }
    for (name, value) in options { av_dict_set(&dictionary, name, value, 0) }
    return body(&dictionary)
  }

  static let nanoseconds = AVRational(num: 1, den: 1_000_000_000)
}

extension AVRational {
  var value: Double? { num > 0 && den > 0 ? Double(num) / Double(den) : nil }

  /// `ticks` of this time base, if they are a time at all.
  func span(of ticks: Int64) -> Duration? {
    guard ticks != SHIM_NO_TIMESTAMP, value != nil else { return nil }
    let nanoseconds = av_rescale_q(ticks, self, FFmpeg.nanoseconds)
    return nanoseconds.magnitude < 1 << 61 ? .nanoseconds(nanoseconds) : nil
  }
}

extension AVCodecID {
  var name: String { String(cString: avcodec_get_name(self)) }
}

extension AVCodecParameters {
  var size: VideoSize { VideoSize(width: Int(width), height: Int(height)) }
  var extraBytes: [UInt8] { [UInt8](UnsafeBufferPointer(start: extradata, count: Int(extradata_size))) }
  /// PQ or HLG.
  var isHDR: Bool { color_trc == AVCOL_TRC_SMPTE2084 || color_trc == AVCOL_TRC_ARIB_STD_B67 }
}

extension UnsafeMutablePointer<AVFormatContext> {
  /// For writing. `setup` is what FFmpeg calls extra data.
  func addStream(of codec: MediaCodec, setup: [UInt8], size: VideoSize? = nil) -> UnsafeMutablePointer<AVStream> {
    let stream: UnsafeMutablePointer<AVStream> = avformat_new_stream(self, nil)
    let parameters: UnsafeMutablePointer<AVCodecParameters> = stream.pointee.codecpar
    parameters.pointee.describe(codec)
    parameters.pointee.width = Int32(size?.width ?? 0)
    parameters.pointee.height = Int32(size?.height ?? 0)
    guard !setup.isEmpty, let copy = av_mallocz(setup.count + Int(AV_INPUT_BUFFER_PADDING_SIZE)) else { return stream }
    copy.copyMemory(from: setup, byteCount: setup.count)
    parameters.pointee.extradata = copy.assumingMemoryBound(to: UInt8.self)
    parameters.pointee.extradata_size = Int32(setup.count)
    return stream
  }
}

final class Packet {
  let pointer: UnsafeMutablePointer<AVPacket> = av_packet_alloc()
  /// Whether its time follows from an RTCP sender report.
  var hasSenderTime = false

  init() {}

  convenience init(_ bytes: [UInt8], time: Instant) {
    self.init()
    if av_new_packet(pointer, Int32(clamping: bytes.count)) == 0 {
      pointer.pointee.data.update(from: bytes, count: bytes.count)
    }
    pointer.pointee.pts = time.nanoseconds
    pointer.pointee.dts = time.nanoseconds
  }

  convenience init(_ frame: EncodedFrame) {
    self.init(frame.data, time: frame.captureTime)
    if frame.isKeyFrame { pointer.pointee.flags |= AV_PKT_FLAG_KEY }
  }

  deinit {
    var owned = Optional(pointer)
    av_packet_free(&owned)
  }

  var size: Int { Int(pointer.pointee.size) }
  var bytes: [UInt8] { [UInt8](UnsafeBufferPointer(start: pointer.pointee.data, count: size)) }
  var isKeyFrame: Bool { pointer.pointee.flags & AV_PKT_FLAG_KEY != 0 }
  /// Whether an edit list leaves it out. Later frames may still refer to it.
  var isCutOff: Bool { pointer.pointee.flags & AV_PKT_FLAG_DISCARD != 0 }
}

final class Frame {
  let pointer: UnsafeMutablePointer<AVFrame> = av_frame_alloc()

  deinit {
    var owned = Optional(pointer)
    av_frame_free(&owned)
  }
}

final class CodecContext {
  let pointer: UnsafeMutablePointer<AVCodecContext>

  init(_ codec: UnsafePointer<AVCodec>) {
    FFmpeg.setUp
    pointer = avcodec_alloc_context3(codec)
  }

  deinit {
    var owned = Optional(pointer)
    avcodec_free_context(&owned)
  }

  func open(options: [String: String] = [:]) throws(FFmpegError) {
    try FFmpeg.check(FFmpeg.withOptions(options) { avcodec_open2(pointer, nil, &$0) })
  }
}
