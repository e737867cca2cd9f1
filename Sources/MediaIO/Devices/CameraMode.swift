import Basics

/// A format, size and frame rate that a camera can deliver.
package struct CameraMode: Sendable, Equatable {
  /// In rising order of the work that it takes to get a frame.
  package enum Format: String, Sendable, CaseIterable {
    case i420 = "YU12"
    case nv12 = "NV12"
    case yuyv = "YUYV"
    case uyvy = "UYVY"
    case mjpeg = "MJPG"
    case jpeg = "JPEG"
    case h264 = "H264"

    var code: UInt32 { rawValue.utf8.reversed().reduce(0) { $0 << 8 | UInt32($1) } }
  }

  package var format: Format
  package var size: VideoSize
  package var frameRate: Double

  package init(_ format: Format, _ size: VideoSize, _ frameRate: Double) {
    self.format = format
    self.size = size
    self.frameRate = frameRate
  }

  /// In turn: reach the frame rate, cover the size, keep its aspect, waste the fewest pixels, and cost the least.
  package static func best(of modes: [CameraMode], size: VideoSize, frameRate: Double, copiesH264: Bool) -> CameraMode?
  {
    func penalties(_ mode: CameraMode) -> [Double] {
      let covers = mode.size.width >= size.width && mode.size.height >= size.height
      let aspectError = abs(Double(mode.size.width * size.height) / Double(max(1, mode.size.height * size.width)) - 1)
      let isCopied = copiesH264 && mode.format == .h264 && mode.size == size && mode.frameRate < frameRate + 0.5
      return [
        max(0, (frameRate * 0.95 - mode.frameRate).rounded(.up)), covers ? 0 : 1, covers && aspectError > 0.02 ? 1 : 0,
        Double(abs(mode.size.area - size.area)),
        isCopied ? -1 : Double(Format.allCases.firstIndex(of: mode.format) ?? 0), mode.frameRate,
      ]
    }
    return modes.min { penalties($0).lexicographicallyPrecedes(penalties($1)) }
  }
}
