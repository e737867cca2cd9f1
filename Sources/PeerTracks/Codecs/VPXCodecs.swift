import Basics
import CMedia

/// Owns a libvpx context, at an address that does not move.
private final class VPXContext {
  let pointer = UnsafeMutablePointer<vpx_codec_ctx_t>.allocate(capacity: 1)

  init() { pointer.initialize(to: vpx_codec_ctx_t()) }

  deinit {
    vpx_codec_destroy(pointer)
    pointer.deallocate()
  }

  var lastError: String { String(cString: vpx_codec_error_detail(pointer) ?? vpx_codec_error(pointer)) }
}

/// VP8 or VP9 through libvpx, in real time and at a constant bitrate.
final class VPXEncoder: VideoEncoder {
  private static let minKilobits = 10
  private static let frameSpacings = Duration.milliseconds(4) ... .seconds(1)

  private let codec: MediaCodec
  private let context = VPXContext()
  private let settings: VideoEncoderSettings
  private var native = vpx_codec_enc_cfg_t()
  private var lastTime: Instant?
  private var timestamp: Int64 = 0

  init(_ codec: MediaCodec, _ settings: VideoEncoderSettings) throws(CodecError) {
    self.codec = codec
    self.settings = settings
    let interface = codec == .vp9 ? vpx_codec_vp9_cx() : vpx_codec_vp8_cx()
    vpx_codec_enc_config_default(interface, &native, 0)
    native.g_w = UInt32(settings.size.width)
    native.g_h = UInt32(settings.size.height)
    native.g_timebase = vpx_rational(num: 1, den: Int32(codec.clockRate))
    native.g_threads = UInt32(settings.threadCount)
    native.g_lag_in_frames = 0
    native.rc_dropframe_thresh = 0
    native.rc_end_usage = VPX_CBR
    native.rc_target_bitrate = Self.kilobits(settings.bitrate)
    native.rc_min_quantizer = 2
    native.rc_max_quantizer = 63
    native.rc_undershoot_pct = 100
    native.rc_overshoot_pct = 15
    native.rc_buf_initial_sz = 500
    native.rc_buf_optimal_sz = 600
    native.rc_buf_sz = 1000
    native.kf_max_dist = UInt32(settings.framesBetweenKeyFrames)
    guard shim_vpx_encoder_init(context.pointer, interface, &native) == VPX_CODEC_OK else {
      throw .encoderFailed(codec, reason: context.lastError)
    }
    set(VP8E_SET_STATIC_THRESHOLD, to: 1)
    set(VP8E_SET_MAX_INTRA_BITRATE_PCT, to: 600)
    let isLarge = settings.size.area > 640 * 480
    if codec == .vp9 {
      set(VP8E_SET_CPUUSED, to: isLarge ? 9 : 8)
      set(VP9E_SET_ROW_MT, to: 1)
      set(VP9E_SET_AQ_MODE, to: 3)  // Cyclic refresh, which is meant for calls.
    } else {
      // A negative speed is fixed, so the cost of a frame does not depend on how busy the machine is.
      // Speed 5 gains 0.5 to 0.9 dB over speed 8 for a third more work, which only small frames can afford.
      set(VP8E_SET_CPUUSED, to: isLarge ? -8 : -5)
      set(VP8E_SET_GF_CBR_BOOST_PCT, to: 100)
    }
  }

  func setBitrate(_ bitrate: Int) -> Bool {
    guard Self.kilobits(bitrate) != native.rc_target_bitrate else { return true }
    native.rc_target_bitrate = Self.kilobits(bitrate)
    return vpx_codec_enc_config_set(context.pointer, &native) == VPX_CODEC_OK
  }

  func discardBudget(_ time: Duration) { lastTime = lastTime.map { $0 + time } }

  func encode(_ frame: VideoFrame, asKeyFrame: Bool) throws -> [EncodedFrame] {
    // Rate control sees the real spacing, so the bitrate holds when frames are dropped or come unevenly.
    let spacing = lastTime.map { frame.captureTime - $0 } ?? .seconds(1 / settings.frameRate)
    let ticks = spacing.clamped(to: Self.frameSpacings).ticks(rate: codec.clockRate)
    let status = frame.withPlanes { planes in
      var image = vpx_image_t()
      vpx_img_wrap(&image, VPX_IMG_FMT_I420, UInt32(planes.size.width), UInt32(planes.size.height), 1, planes.y)
      image.planes = (planes.y, planes.u, planes.v, nil)
      image.stride = (Int32(planes.size.width), Int32(planes.size.chroma.width), Int32(planes.size.chroma.width), 0)
      let flags = vpx_enc_frame_flags_t(asKeyFrame ? VPX_EFLAG_FORCE_KF : 0)
      return vpx_codec_encode(context.pointer, &image, timestamp, UInt(ticks), flags, UInt(VPX_DL_REALTIME))
    }
    lastTime = frame.captureTime
    timestamp += ticks
    guard status == VPX_CODEC_OK else { throw CodecError.encoderFailed(codec, reason: context.lastError) }

    var encoded: [EncodedFrame] = []
    var iterator: vpx_codec_iter_t?
    while let packet = vpx_codec_get_cx_data(context.pointer, &iterator)?.pointee {
      guard packet.kind == VPX_CODEC_CX_FRAME_PKT else { continue }
      let data = [UInt8](UnsafeRawBufferPointer(start: packet.data.frame.buf, count: packet.data.frame.sz))
      encoded.append(
        EncodedFrame(codec, data: data, isKeyFrame: codec.bitstream.isKeyFrame(data), captureTime: frame.captureTime))
    }
    return encoded
  }

  private func set(_ control: vp8e_enc_control_id, to value: Int32) { shim_vpx_set(context.pointer, control, value) }

  private static func kilobits(_ bitrate: Int) -> UInt32 { UInt32(clamping: max(bitrate / 1000, minKilobits)) }
}

final class VP8Decoder: FrameDecoder {
  private let context = VPXContext()

  init() throws(CodecError) {
    guard shim_vp8_decoder_init(context.pointer) == VPX_CODEC_OK else {
      throw .decoderFailed(.vp8, reason: context.lastError)
    }
  }

  func decode(_ frame: EncodedFrame) throws -> [DecodedFrame] {
    if let size = VP8.size(ofKeyFrame: frame.data), !size.isUsable {
      throw CodecError.decoderFailed(.vp8, reason: "its size is \(size)")
    }
    guard vpx_codec_decode(context.pointer, frame.data, UInt32(clamping: frame.data.count), nil, 0) == VPX_CODEC_OK
    else {
      throw CodecError.decoderFailed(.vp8, reason: context.lastError)
    }
    var iterator: vpx_codec_iter_t?
    guard let image = vpx_codec_get_frame(context.pointer, &iterator)?.pointee, let y = image.planes.0,
      let u = image.planes.1, let v = image.planes.2
    else { return [] }
    let size = VideoSize(width: Int(image.d_w), height: Int(image.d_h))
    let decoded = VideoFrame(size: size, captureTime: frame.captureTime) { planes in
      planes.copy(y: (y, Int(image.stride.0)), u: (u, Int(image.stride.1)), v: (v, Int(image.stride.2)))
    }
    return [.video(decoded)]
  }
}
