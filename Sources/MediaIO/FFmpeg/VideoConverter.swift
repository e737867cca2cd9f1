import Basics
import CFFmpeg

/// How a stored frame has to be turned to be upright.
struct Orientation: Equatable {
  /// Clockwise, after any flip.
  var degrees: UInt32 = 0
  var isFlipped = false

  init() {}

  /// From a display matrix, which maps (x, y) to (ax + cy, bx + dy).
  init?(matrix: UnsafeRawPointer?, size: Int) {
    guard let matrix, size >= 36 else { return nil }
    let entries = [0, 1, 3, 4].map { Int64(matrix.loadUnaligned(fromByteOffset: 4 * $0, as: Int32.self)) }
    let a = entries[0]
    let b = entries[1]
    let c = entries[2]
    let d = entries[3]
    degrees = abs(b) > abs(a) ? (b > 0 ? 90 : 270) : (a >= 0 ? 0 : 180)
    isFlipped = a * d < b * c
  }

  var isSideways: Bool { degrees % 180 == 90 }
}

/// What a track's frames should become.
struct VideoShape {
  enum Limit {
    case none
    /// Shrink what is larger than 720p, either way up.
    case hd
    /// Scale, up or down, to fill as much of this as the aspect allows.
    case fit(VideoSize)
  }

  var limit: Limit
  var orientation = Orientation()
  var pixelAspect = 1.0

  /// The size that a frame is shown at. Sides are even when there is a limit, as H.264 needs.
  func size(for stored: VideoSize) -> VideoSize {
    let stretched = (Double(stored.width) * pixelAspect.clamped(to: 0.1...10), Double(stored.height))
    let (width, height) = orientation.isSideways ? (stretched.1, stretched.0) : stretched
    let scale: Double
    switch limit {
    case .none: return stored
    case .hd: scale = min(1, 1280 / max(width, height, 1), 720 / max(min(width, height), 1))
    case .fit(let box): scale = min(Double(box.width) / max(width, 1), Double(box.height) / max(height, 1))
    }
    func even(_ side: Double) -> Int { max(2, Int((side * scale).rounded()) & ~1) }
    return VideoSize(width: even(width), height: even(height))
  }

  func describe(_ stored: VideoSize, at frameRate: Double, isEncoded: Bool) -> String {
    let isChanged = isEncoded && stored.area > 0 && size(for: stored) != stored
    return "\(stored) at \(frameRate.rounded(places: 2).plain) fps"
      + (isChanged ? ", sent as \(size(for: stored))" : "")
  }
}

/// Turns whatever a decoder or a camera yields into an upright, progressive I420 frame with square pixels.
final class VideoConverter {
  private struct Conversion: Equatable {
    var from: VideoSize
    var to: VideoSize
    var format: Int32
    var isFullRange: Bool
    var matrix: Int32
  }

  private let shape: VideoShape
  /// Its type is inferred, because it is opaque only before FFmpeg 8.
  private var scaler = sws_alloc_context()
  private var conversion: Conversion?

  init(_ shape: VideoShape) { self.shape = shape }

  deinit { sws_freeContext(scaler) }

  /// Nil for a format that libswscale cannot read.
  func convert(_ pointer: UnsafePointer<AVFrame>, time: Instant) -> VideoFrame? {
    let frame = pointer.pointee
    var shape = shape
    if let own = av_frame_get_side_data(pointer, AV_FRAME_DATA_DISPLAYMATRIX)?.pointee {
      shape.orientation = Orientation(matrix: own.data, size: own.size) ?? shape.orientation
    }
    let stored = VideoSize(width: Int(frame.width), height: Int(frame.height))
    let shown = shape.size(for: stored)
    guard stored.area > 0, shown.isUsable,
      let picture = scale(pointer, to: shape.orientation.isSideways ? shown.transposed : shown, time: time)
    else { return nil }
    return shape.orientation == Orientation() ? picture : turn(picture, by: shape.orientation, to: shown)
  }

  private func scale(_ pointer: UnsafePointer<AVFrame>, to size: VideoSize, time: Instant) -> VideoFrame? {
    let frame = pointer.pointee
    // One field of an interlaced frame is stretched to full height, which cannot leave combing.
    let step: Int32 = shim_is_interlaced(pointer) && frame.height >= 8 ? 2 : 1
    let wanted = Conversion(
      from: VideoSize(width: Int(frame.width), height: Int(step == 1 ? frame.height : frame.height / 4 * 2)), to: size,
      format: frame.format, isFullRange: frame.color_range == AVCOL_RANGE_JPEG,
      matrix: frame.colorspace.matrix)
    let plain = Conversion(
      from: size, to: size, format: AV_PIX_FMT_YUV420P.rawValue, isFullRange: false, matrix: SWS_CS_ITU601)
    if wanted == plain, step == 1, let y = frame.data.0, let u = frame.data.1, let v = frame.data.2 {
      return VideoFrame(size: size, captureTime: time) {
        $0.copy(y: (y, Int(frame.linesize.0)), u: (u, Int(frame.linesize.1)), v: (v, Int(frame.linesize.2)))
      }
    }
    guard prepare(for: wanted) else { return nil }
    let planes: [UnsafePointer<UInt8>?] = [
      UnsafePointer(frame.data.0), UnsafePointer(frame.data.1), UnsafePointer(frame.data.2),
      UnsafePointer(frame.data.3),
    ]
    let strides = [frame.linesize.0, frame.linesize.1, frame.linesize.2, frame.linesize.3].map { $0 * step }

    // libswscale writes whole vectors, so it needs rows with room at their ends.
    let padded = Frame()
    padded.pointer.pointee.width = Int32(size.width)
    padded.pointer.pointee.height = Int32(size.height)
    padded.pointer.pointee.format = AV_PIX_FMT_YUV420P.rawValue
    guard av_frame_get_buffer(padded.pointer, 64) >= 0, case let out = padded.pointer.pointee, let y = out.data.0,
      let u = out.data.1, let v = out.data.2,
      sws_scale(
        scaler, planes, strides, 0, Int32(wanted.from.height), [y, u, v, nil],
        [out.linesize.0, out.linesize.1, out.linesize.2, 0]) > 0
    else { return nil }
    return VideoFrame(size: size, captureTime: time) {
      $0.copy(y: (y, Int(out.linesize.0)), u: (u, Int(out.linesize.1)), v: (v, Int(out.linesize.2)))
    }
  }

  private func prepare(for wanted: Conversion) -> Bool {
    guard wanted != conversion else { return scaler != nil }
    sws_freeContext(scaler)
    conversion = wanted
    scaler = sws_alloc_context()
    // The range has to be known before initialization, or a frame of the right size is copied unconverted.
    let settings = [
      "srcw": wanted.from.width, "srch": wanted.from.height, "src_format": Int(wanted.format),
      "src_range": wanted.isFullRange ? 1 : 0, "dstw": wanted.to.width, "dsth": wanted.to.height,
      "dst_format": Int(AV_PIX_FMT_YUV420P.rawValue),
    ]
    for (name, value) in settings { av_opt_set_int(UnsafeMutableRawPointer(scaler), name, Int64(value), 0) }
    av_opt_set(UnsafeMutableRawPointer(scaler), "sws_flags", "bilinear", 0)
    guard sws_init_context(scaler, nil, nil) >= 0 else {
      sws_freeContext(scaler.take())
      return false
    }
    if wanted.matrix != SWS_CS_ITU601 {
      sws_setColorspaceDetails(
        scaler, sws_getCoefficients(wanted.matrix), wanted.isFullRange ? 1 : 0, sws_getCoefficients(SWS_CS_ITU601), 0,
        0, 1 << 16, 1 << 16)
    }
    return true
  }

  private func turn(_ picture: VideoFrame, by orientation: Orientation, to size: VideoSize) -> VideoFrame {
    VideoFrame(size: size, captureTime: picture.captureTime) { target in
      picture.withPlanes { source in
        let from = Int32(source.size.chroma.width)
        let to = Int32(size.chroma.width)
        _ = I420Rotate(
          source.y, Int32(source.size.width), source.u, from, source.v, from, target.y, Int32(size.width), target.u, to,
          target.v, to, Int32(source.size.width), Int32(source.size.height) * (orientation.isFlipped ? -1 : 1),
          RotationMode(orientation.degrees))
      }
    }
  }
}

extension AVColorSpace {
  fileprivate var matrix: Int32 {
    self == AVCOL_SPC_BT709 ? SWS_CS_ITU709 : self == AVCOL_SPC_BT2020_NCL ? SWS_CS_BT2020 : SWS_CS_ITU601
  }
}
