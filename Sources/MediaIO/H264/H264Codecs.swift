import Basics
import CFFmpeg

extension H264Codec {
  /// H.264 through libavcodec. `encoder` names one of its encoders, such as a board's `h264_v4l2m2m`.
  public static func ffmpeg(encoder: String? = nil) -> H264Codec {
    H264Codec(makeEncoder: { try H264Encoder(named: encoder, $0) }, makeDecoder: { try H264Decoder() })
  }
}

enum H264Error: Error, CustomStringConvertible {
  case unknownEncoder(String?, available: [String])
  case encoderFailed(name: String, reason: String)
  case undecodable

  var description: String {
    switch self {
    case .unknownEncoder(let name, let available):
      "This FFmpeg has no H.264 encoder\(name.map { " " + $0.quoted } ?? ""). "
        + (available.isEmpty ? "Use VP8." : "Choose one of: \(available.joined(separator: ", ")).")
    case .encoderFailed(let name, let reason):
      "The encoder \(name) failed (\(reason)). Check that this machine has its hardware and driver, or use libx264."
    case .undecodable: "An H.264 picture could not be decoded. Check the sender's encoder."
    }
  }
}

private final class H264Encoder: VideoEncoder {
  private static let timeBase = AVRational(num: 1, den: 90_000)

  /// The limits of some levels, in macroblocks (H.264, table A-1). The first is the one that SDP names.
  private static let levels: [(id: Int32, frame: Int, second: Double)] = [
    (31, 3600, 108_000), (40, 8192, 245_760), (42, 8704, 522_240), (51, 36_864, 983_040),
  ]
  private static let highestLevel: Int32 = 52

  private let name: String
  private let size: VideoSize
  private let context: CodecContext
  private var normalizer: H264Normalizer
  private var origin: Instant?

  init(named wanted: String?, _ settings: VideoEncoderSettings) throws(H264Error) {
    guard let codec = wanted.map({ avcodec_find_encoder_by_name($0) }) ?? avcodec_find_encoder(AV_CODEC_ID_H264),
      codec.pointee.id == AV_CODEC_ID_H264, let format = Self.pixelFormat(of: codec)
    else { throw .unknownEncoder(wanted, available: Self.usableEncoders) }
    (name, context) = (String(cString: codec.pointee.name), CodecContext(codec))
    size = settings.size
    let native = context.pointer
    native.pointee.level = Self.level(for: settings)
    (native.pointee.width, native.pointee.height) = (Int32(settings.size.width & ~1), Int32(settings.size.height & ~1))
    (native.pointee.pix_fmt, native.pointee.time_base) = (format, Self.timeBase)
    (native.pointee.colorspace, native.pointee.color_range) = (AVCOL_SPC_SMPTE170M, AVCOL_RANGE_MPEG)
    native.pointee.framerate = av_d2q(settings.frameRate, 1001)
    Self.set(settings.bitrate, in: native)
    (native.pointee.gop_size, native.pointee.max_b_frames) = (Int32(settings.framesBetweenKeyFrames), 0)
    native.pointee.thread_count = settings.size.area > 640 * 480 && processorCount > 2 ? 2 : 1
    let options =
      name == "libx264" ? ["preset": "superfast", "tune": "zerolatency", "profile": "baseline"] : ["zerolatency": "1"]
    do {
      try context.open(options: options.merging(["forced-idr": "1"]) { $1 })
    } catch {
      throw .encoderFailed(name: name, reason: error.description)
    }
    normalizer = H264Normalizer(
      setup: [UInt8](UnsafeBufferPointer(start: native.pointee.extradata, count: Int(native.pointee.extradata_size))))
  }

  /// libavcodec passes a change on to x264. Other encoders are started again, once the change is worth a key frame.
  func setBitrate(_ bitrate: Int) -> Bool {
    if name == "libx264" { Self.set(bitrate, in: context.pointer) }
    return (0.7...1.1).contains(Double(context.pointer.pointee.bit_rate) / Double(bitrate))
  }

  /// Left to itself, an encoder would choose by the bitrate too, and the SPS would change with that.
  private static func level(for settings: VideoEncoderSettings) -> Int32 {
    let macroblocks = (settings.size.width + 15) / 16 * ((settings.size.height + 15) / 16)
    let level = levels.first { macroblocks <= $0.frame && Double(macroblocks) * settings.frameRate <= $0.second }
    return level?.id ?? highestLevel
  }

  private static func set(_ bitrate: Int, in native: UnsafeMutablePointer<AVCodecContext>) {
    (native.pointee.bit_rate, native.pointee.rc_max_rate) = (Int64(bitrate), Int64(bitrate))
    native.pointee.rc_buffer_size = Int32(clamping: bitrate / 2)
  }

  func encode(_ picture: VideoFrame, asKeyFrame: Bool) throws -> [EncodedFrame] {
    let origin = origin ?? picture.captureTime
    self.origin = origin
    do throws(FFmpegError) {
      let frame = try makeFrame(picture.letterboxed(in: size))
      frame.pointer.pointee.pts = (picture.captureTime - origin).ticks(rate: 90_000)
      frame.pointer.pointee.pict_type = asKeyFrame ? AV_PICTURE_TYPE_I : AV_PICTURE_TYPE_NONE
      try FFmpeg.check(avcodec_send_frame(context.pointer, frame.pointer))
    } catch {
      throw H264Error.encoderFailed(name: name, reason: error.description)
    }
    var frames: [EncodedFrame] = []
    let packet = Packet()
    while avcodec_receive_packet(context.pointer, packet.pointer) >= 0 {
      guard let encoded = normalizer.normalize(packet.bytes) else { continue }
      let time = Self.timeBase.span(of: packet.pointer.pointee.pts).map { origin + $0 } ?? picture.captureTime
      frames.append(EncodedFrame(.h264, data: encoded.data, isKeyFrame: encoded.isKeyFrame, captureTime: time))
    }
    return frames
  }

  private func makeFrame(_ picture: VideoFrame) throws(FFmpegError) -> Frame {
    let (frame, native) = (Frame(), context.pointer.pointee)
    (frame.pointer.pointee.width, frame.pointer.pointee.height) = (native.width, native.height)
    frame.pointer.pointee.format = native.pix_fmt.rawValue
    try FFmpeg.check(av_frame_get_buffer(frame.pointer, 0))
    let (data, rows) = (frame.pointer.pointee.data, frame.pointer.pointee.linesize)
    picture.withPlanes { planes in
      let (luma, chroma) = (Int32(planes.size.width), Int32(planes.size.chroma.width))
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

  /// Nil for an encoder that takes only pictures in a graphics card's memory.
  private static func pixelFormat(of codec: UnsafePointer<AVCodec>) -> AVPixelFormat? {
    guard let list = shim_pixel_formats(codec) else { return AV_PIX_FMT_YUV420P }
    let formats = (0...).lazy.map { list[$0] }.prefix { $0 != AV_PIX_FMT_NONE }
    return [AV_PIX_FMT_YUV420P, AV_PIX_FMT_NV12].first { formats.contains($0) }
  }

  private static var usableEncoders: [String] {
    var (names, cursor) = ([String](), UnsafeMutableRawPointer?.none)
    while let codec = av_codec_iterate(&cursor) {
      guard codec.pointee.id == AV_CODEC_ID_H264, av_codec_is_encoder(codec) != 0, pixelFormat(of: codec) != nil else {
        continue
      }
      names.append(String(cString: codec.pointee.name))
    }
    return names
  }
}

private final class H264Decoder: FrameDecoder {
  private let decoder: Decoder
  private let converter = PictureConverter(PictureShape(limit: .none))

  init() throws(H264Error) {
    let parameters = CodecParameters(video: AV_CODEC_ID_H264)
    guard let decoder = Decoder(parameters.pointer, timeBase: FFmpeg.nanoseconds, inStep: true) else {
      throw .undecodable
    }
    self.decoder = decoder
  }

  func decode(_ frame: EncodedFrame) throws -> [DecodedFrame] {
    var pictures: [DecodedFrame] = []
    let isWhole = decoder.decode(Packet(frame.data, time: frame.captureTime)) { decoded in
      let time = Instant(nanoseconds: decoded.pointee.pts)
      if let picture = converter.convert(decoded, time: time) { pictures.append(.video(picture)) }
    }
    guard isWhole else { throw H264Error.undecodable }
    return pictures
  }
}
