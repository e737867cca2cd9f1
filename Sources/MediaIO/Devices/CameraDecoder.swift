import Basics
import CFFmpeg

/// Turns the contents of a camera's buffers into frames.
final class CameraDecoder {
  let track: SourceSummary.Track
  private let mode: CameraMode
  private let layout: v4l2_pix_format
  private let frameRate: Double
  private let converter: VideoConverter
  private var rateLimit: FrameRateLimit
  private var compressed: VideoInput?

  init?(_ mode: CameraMode, layout: v4l2_pix_format, options: SourceOptions) {
    var options = options
    // Unless a size was asked for, a frame is only ever made smaller.
    if mode.size.area > options.preferredSize.area { options.size = options.preferredSize }
    if mode.frameRate > options.preferredFrameRate * 1.05 { options.frameRate = options.preferredFrameRate }
    let shape = options.shape
    self.mode = mode
    self.layout = layout
    converter = VideoConverter(shape)
    frameRate = min(mode.frameRate, options.preferredFrameRate)
    rateLimit = FrameRateLimit(options.frameRate)
    guard mode.format.pixelFormat == nil else {
      track = SourceSummary.Track(
        kind: .video, codec: mode.format.rawValue.lowercased(),
        details: shape.describe(mode.size, at: mode.frameRate, isEncoded: true),
        fitness: CopyFitness(unfitBecause: "the camera does not compress it"))
      return
    }
    let parameters = CodecParameters(
      video: mode.format == .h264 ? AV_CODEC_ID_H264 : AV_CODEC_ID_MJPEG, size: mode.size)
    guard
      let input = VideoInput(
        parameters.pointer, timeBase: FFmpeg.nanoseconds, frameRate: mode.frameRate, shape: shape, options: options,
        timeline: TrackTimeline(maxPause: .seconds(10)))
    else { return nil }
    compressed = input
    track = input.track
  }

  func frame(from bytes: UnsafeRawBufferPointer, at stamp: Duration, _ demand: DecodingDemand) -> SourceFrame? {
    let time = Instant.zero + stamp
    guard let format = mode.format.pixelFormat else {
      return bytes.isEmpty ? nil : compressed?.frames(from: Packet([UInt8](bytes), time: time), demand).last
    }
    guard rateLimit.admits(at: time), var raw = rawFrame(over: bytes, format: format),
      let picture = converter.convert(&raw, time: time)
    else { return nil }
    return .video(VideoSample(picture: picture, frameRate: frameRate))
  }

  /// Nil if the buffer is too short for its frame.
  private func rawFrame(over bytes: UnsafeRawBufferPointer, format: AVPixelFormat) -> AVFrame? {
    let isPacked = mode.format == .yuyv || mode.format == .uyvy
    let rows = mode.size.height
    let stride = max(Int(layout.bytesperline), mode.size.width * (isPacked ? 2 : 1))
    guard stride < 1 << 20, bytes.count >= stride * (rows + (isPacked ? 0 : mode.size.chroma.height)),
      let start = UnsafeMutableRawPointer(mutating: bytes.baseAddress)?.assumingMemoryBound(to: UInt8.self)
    else { return nil }
    var frame = AVFrame()
    frame.width = Int32(mode.size.width)
    frame.height = Int32(rows)
    frame.format = format.rawValue
    frame.data.0 = start
    frame.linesize.0 = Int32(stride)
    if !isPacked {
      frame.data.1 = start + stride * rows
      frame.linesize.1 = Int32(mode.format == .nv12 ? stride : stride / 2)
    }
    if mode.format == .i420 {
      frame.data.2 = start + stride * rows + stride / 2 * mode.size.chroma.height
      frame.linesize.2 = Int32(stride / 2)
    }
    let isRec709 =
      layout.ycbcr_enc == V4L2_YCBCR_ENC_709.rawValue
      || (layout.ycbcr_enc == 0 && layout.colorspace == V4L2_COLORSPACE_REC709.rawValue)
    frame.colorspace = isRec709 ? AVCOL_SPC_BT709 : AVCOL_SPC_SMPTE170M
    frame.color_range =
      layout.quantization == V4L2_QUANTIZATION_FULL_RANGE.rawValue ? AVCOL_RANGE_JPEG : AVCOL_RANGE_MPEG
    let interlaced = [V4L2_FIELD_INTERLACED, V4L2_FIELD_INTERLACED_TB, V4L2_FIELD_INTERLACED_BT]
    if interlaced.contains(v4l2_field(layout.field)) { shim_mark_interlaced(&frame) }
    return frame
  }
}

extension CameraMode.Format {
  /// Nil for a compressed format.
  fileprivate var pixelFormat: AVPixelFormat? {
    [.i420: AV_PIX_FMT_YUV420P, .nv12: AV_PIX_FMT_NV12, .yuyv: AV_PIX_FMT_YUYV422, .uyvy: AV_PIX_FMT_UYVY422][self]
  }
}
