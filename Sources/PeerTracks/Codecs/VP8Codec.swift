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

final class VP8Encoder: VideoEncoder {
  private let context = VPXContext()
  private let settings: VideoEncoderSettings
  private var native = vpx_codec_enc_cfg_t()
  private var lastTime: Instant?
  private var clock: Int64 = 0

  init(_ settings: VideoEncoderSettings) throws(CodecError) {
    self.settings = settings
    vpx_codec_enc_config_default(vpx_codec_vp8_cx(), &native, 0)
    (native.g_w, native.g_h) = (UInt32(settings.size.width), UInt32(settings.size.height))
    native.g_timebase = vpx_rational(num: 1, den: 90_000)
    native.g_threads = settings.size.area > 640 * 480 && processorCount > 2 ? 2 : 1
    (native.g_lag_in_frames, native.rc_dropframe_thresh, native.rc_end_usage) = (0, 0, VPX_CBR)
    native.rc_target_bitrate = UInt32(clamping: max(settings.bitrate / 1000, 10))
    (native.rc_min_quantizer, native.rc_max_quantizer) = (2, 63)
    (native.rc_undershoot_pct, native.rc_overshoot_pct) = (100, 15)
    (native.rc_buf_initial_sz, native.rc_buf_optimal_sz, native.rc_buf_sz) = (500, 600, 1000)
    native.kf_max_dist = UInt32(settings.framesBetweenKeyFrames)
    guard shim_vp8_encoder_init(context.pointer, &native) == VPX_CODEC_OK else {
      throw .encoderFailed(.vp8, reason: context.lastError)
    }
    // A negative speed is fixed, so the cost of a picture does not depend on how busy the machine is.
    // Speed 5 gains 0.5 to 0.9 dB over speed 8 for a third more work, which only small pictures can afford.
    shim_vp8_set(context.pointer, VP8E_SET_CPUUSED, settings.size.area > 640 * 480 ? -8 : -5)
    shim_vp8_set(context.pointer, VP8E_SET_GF_CBR_BOOST_PCT, 100)
    shim_vp8_set(context.pointer, VP8E_SET_STATIC_THRESHOLD, 1)
    shim_vp8_set(context.pointer, VP8E_SET_MAX_INTRA_BITRATE_PCT, 600)
  }

  func setBitrate(_ bitrate: Int) -> Bool {
    let kilobits = UInt32(clamping: max(bitrate / 1000, 10))
    guard kilobits != native.rc_target_bitrate else { return true }
    native.rc_target_bitrate = kilobits
    return vpx_codec_enc_config_set(context.pointer, &native) == VPX_CODEC_OK
  }

  func discardBudget(_ time: Duration) { lastTime = lastTime.map { $0 + time } }

  func encode(_ picture: VideoFrame, asKeyFrame: Bool) throws -> [EncodedFrame] {
    // Rate control sees the real spacing, so the bitrate holds when pictures are dropped or come unevenly.
    let spacing = lastTime.map { picture.captureTime - $0 } ?? .seconds(1 / settings.frameRate)
    let ticks = spacing.clamped(to: .milliseconds(4) ... .seconds(1)).ticks(rate: 90_000)
    defer { (lastTime, clock) = (picture.captureTime, clock + ticks) }
    let status = picture.withPlanes { planes in
      var image = vpx_image_t()
      vpx_img_wrap(&image, VPX_IMG_FMT_I420, UInt32(planes.size.width), UInt32(planes.size.height), 1, planes.y)
      image.planes = (planes.y, planes.u, planes.v, nil)
      image.stride = (Int32(planes.size.width), Int32(planes.size.chroma.width), Int32(planes.size.chroma.width), 0)
      let flags = vpx_enc_frame_flags_t(asKeyFrame ? VPX_EFLAG_FORCE_KF : 0)
      return vpx_codec_encode(context.pointer, &image, clock, UInt(ticks), flags, UInt(VPX_DL_REALTIME))
    }
    guard status == VPX_CODEC_OK else { throw CodecError.encoderFailed(.vp8, reason: context.lastError) }

    var (frames, iterator) = ([EncodedFrame](), vpx_codec_iter_t?.none)
    while let packet = vpx_codec_get_cx_data(context.pointer, &iterator)?.pointee {
      guard packet.kind == VPX_CODEC_CX_FRAME_PKT else { continue }
      let data = [UInt8](UnsafeRawBufferPointer(start: packet.data.frame.buf, count: packet.data.frame.sz))
      frames.append(
        EncodedFrame(.vp8, data: data, isKeyFrame: VP8.isKeyFrame(data.span), captureTime: picture.captureTime))
    }
    return frames
  }
}

final class VP8Decoder: FrameDecoder {
  private let context = VPXContext()

  init() throws(CodecError) {
    guard shim_vp8_decoder_init(context.pointer) == VPX_CODEC_OK else {
      throw .decoderFailed(.vp8, reason: context.lastError)
    }
  }

  func decode(_ frame: EncodedFrame) throws -> [DecodedFrame] {
    if let size = VP8.size(of: frame.data.span), !size.isUsable {
      throw CodecError.decoderFailed(.vp8, reason: "its size is \(size)")
    }
    guard vpx_codec_decode(context.pointer, frame.data, UInt32(clamping: frame.data.count), nil, 0) == VPX_CODEC_OK
    else {
      throw CodecError.decoderFailed(.vp8, reason: context.lastError)
    }
    var iterator = vpx_codec_iter_t?.none
    guard let image = vpx_codec_get_frame(context.pointer, &iterator)?.pointee, let y = image.planes.0,
      let u = image.planes.1, let v = image.planes.2
    else { return [] }
    let size = VideoSize(width: Int(image.d_w), height: Int(image.d_h))
    let picture = VideoFrame(size: size, captureTime: frame.captureTime) { planes in
      planes.copy(y: (y, Int(image.stride.0)), u: (u, Int(image.stride.1)), v: (v, Int(image.stride.2)))
    }
    return [.video(picture)]
  }
}
