import Basics
import CFFmpeg

/// Encodes video in real time through one of libavcodec's encoders.
final class FFmpegVideoEncoder: VideoEncoder {
  private static let clockRate = 90_000
  private static let timeBase = AVRational(num: 1, den: Int32(clockRate))
  private static let x264 = "libx264"
  private static let aom = "libaom-av1"
  /// The encoder's bitrate over the wanted one, within which a change is not worth a new encoder and its key frame.
  private static let toleratedRatios = 0.7...1.1

  /// What makes each encoder put a frame out as soon as it has it. Hardware encoders share the fallback.
  private static let options = [
    x264: ["preset": "superfast", "tune": "zerolatency", "profile": "baseline", "forced-idr": "1"],
    aom: ["usage": "realtime", "cpu-used": "8", "lag-in-frames": "0", "row-mt": "1", "aq-mode": "cyclic"],
  ]
  private static let fallbackOptions = ["zerolatency": "1", "forced-idr": "1"]

  /// The limits of some levels, in macroblocks (H.264, table A-1). The first is the one that SDP names.
  private static let h264Levels: [(id: Int32, frame: Int, second: Double)] = [
    (31, 3600, 108_000), (40, 8192, 245_760), (42, 8704, 522_240), (51, 36_864, 983_040),
  ]
  private static let maxH264Level: Int32 = 52

  private let codec: MediaCodec
  private let name: String
  private let size: VideoSize
  private let context: CodecContext
  private var normalizer: VideoNormalizer
  private var origin: Instant?

  init(_ codec: MediaCodec, named wanted: String?, _ settings: VideoEncoderSettings) throws(FFmpegCoderError) {
    // FFmpeg's other AV1 encoders hold frames back.
    let wanted = wanted ?? (codec == .av1 ? Self.aom : nil)
    guard let encoder = wanted.map({ avcodec_find_encoder_by_name($0) }) ?? avcodec_find_encoder(codec.ffmpegID),
      encoder.pointee.id == codec.ffmpegID, let format = Self.pixelFormat(of: encoder)
    else { throw .unknownEncoder(codec, name: wanted, available: codec == .h264 ? Self.usableEncoders(of: codec) : []) }
    self.codec = codec
    name = String(cString: encoder.pointee.name)
    size = settings.size
    context = CodecContext(encoder)
    let native = context.pointer
    Self.apply(settings, to: native)
    native.pointee.pix_fmt = format
    if codec == .h264 { native.pointee.level = Self.h264Level(for: settings) }
    // libaom keeps a constant bitrate only if the lowest, the highest and the target are the same.
    if name == Self.aom { native.pointee.rc_min_rate = native.pointee.bit_rate }
    do {
      try context.open(options: Self.options[name] ?? Self.fallbackOptions)
    } catch {
      throw .encoderFailed(name: name, reason: error.description)
    }
    let setup = UnsafeBufferPointer(start: native.pointee.extradata, count: Int(native.pointee.extradata_size))
    normalizer = VideoNormalizer(codec, setup: [UInt8](setup))
  }

  /// libavcodec passes a change on only to x264.
  func setBitrate(_ bitrate: Int) -> Bool {
    if name == Self.x264 { Self.set(bitrate, in: context.pointer) }
    return Self.toleratedRatios.contains(Double(context.pointer.pointee.bit_rate) / Double(bitrate))
  }

  func encode(_ video: VideoFrame, asKeyFrame: Bool) throws -> [EncodedFrame] {
    let origin = origin ?? video.captureTime
    self.origin = origin
    do throws(FFmpegError) {
      let frame = try makeFrame(video.letterboxed(in: size))
      // libaom fails on a time before its first.
      frame.pointer.pointee.pts = max(0, (video.captureTime - origin).ticks(rate: Self.clockRate))
      frame.pointer.pointee.pict_type = asKeyFrame ? AV_PICTURE_TYPE_I : AV_PICTURE_TYPE_NONE
      try FFmpeg.check(avcodec_send_frame(context.pointer, frame.pointer))
    } catch {
      throw FFmpegCoderError.encoderFailed(name: name, reason: error.description)
    }
    var frames: [EncodedFrame] = []
    let packet = Packet()
    while avcodec_receive_packet(context.pointer, packet.pointer) >= 0 {
      guard let encoded = normalizer.normalize(packet.bytes) else { continue }
      let time = Self.timeBase.span(of: packet.pointer.pointee.pts).map { origin + $0 } ?? video.captureTime
      frames.append(EncodedFrame(codec, data: encoded.data, isKeyFrame: encoded.isKeyFrame, captureTime: time))
    }
    return frames
  }

  private func makeFrame(_ video: VideoFrame) throws(FFmpegError) -> Frame {
    let frame = Frame()
    let native = context.pointer.pointee
    frame.pointer.pointee.width = native.width
    frame.pointer.pointee.height = native.height
    frame.pointer.pointee.format = native.pix_fmt.rawValue
    try FFmpeg.check(av_frame_get_buffer(frame.pointer, 0))
    let data = frame.pointer.pointee.data
    let rows = frame.pointer.pointee.linesize
    video.withPlanes { planes in
      let luma = Int32(planes.size.width)
      let chroma = Int32(planes.size.chroma.width)
      if native.pix_fmt == AV_PIX_FMT_NV12 {
        I420ToNV12(
          planes.y, luma, planes.u, chroma, planes.v, chroma, data.0, rows.0, data.1, rows.1, native.width,
          native.height)
      } else {
        I420Copy(
          planes.y, luma, planes.u, chroma, planes.v, chroma, data.0, rows.0, data.1, rows.1, data.2, rows.2,
          native.width, native.height)
      }
    }
    return frame
  }

  private static func apply(_ settings: VideoEncoderSettings, to native: UnsafeMutablePointer<AVCodecContext>) {
    native.pointee.width = Int32(settings.size.width & ~1)
    native.pointee.height = Int32(settings.size.height & ~1)
    native.pointee.time_base = timeBase
    native.pointee.colorspace = AVCOL_SPC_SMPTE170M
    native.pointee.color_range = AVCOL_RANGE_MPEG
    native.pointee.framerate = av_d2q(settings.frameRate, 1001)
    native.pointee.gop_size = Int32(settings.framesBetweenKeyFrames)
    native.pointee.max_b_frames = 0
    native.pointee.thread_count = Int32(settings.threadCount)
    set(settings.bitrate, in: native)
  }

  private static func set(_ bitrate: Int, in native: UnsafeMutablePointer<AVCodecContext>) {
    native.pointee.bit_rate = Int64(bitrate)
    native.pointee.rc_max_rate = Int64(bitrate)
    native.pointee.rc_buffer_size = Int32(clamping: bitrate / 2)
  }

  /// Left to itself, an encoder would choose by the bitrate too, and the SPS would change with that.
  private static func h264Level(for settings: VideoEncoderSettings) -> Int32 {
    let macroblocks = (settings.size.width + 15) / 16 * ((settings.size.height + 15) / 16)
    let level = h264Levels.first { macroblocks <= $0.frame && Double(macroblocks) * settings.frameRate <= $0.second }
    return level?.id ?? maxH264Level
  }

  /// Nil for an encoder that takes only frames in a graphics card's memory.
  private static func pixelFormat(of encoder: UnsafePointer<AVCodec>) -> AVPixelFormat? {
    guard let list = shim_pixel_formats(encoder) else { return AV_PIX_FMT_YUV420P }
    let formats = (0...).lazy.map { list[$0] }.prefix { $0 != AV_PIX_FMT_NONE }
    return [AV_PIX_FMT_YUV420P, AV_PIX_FMT_NV12].first { formats.contains($0) }
  }

  private static func usableEncoders(of codec: MediaCodec) -> [String] {
    var names: [String] = []
    var cursor: UnsafeMutableRawPointer?
    while let coder = av_codec_iterate(&cursor) {
      guard coder.pointee.id == codec.ffmpegID, av_codec_is_encoder(coder) != 0, pixelFormat(of: coder) != nil else {
        continue
      }
      names.append(String(cString: coder.pointee.name))
    }
    return names
  }
}
