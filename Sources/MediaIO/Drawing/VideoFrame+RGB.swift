import Basics
import CFFmpeg

// libyuv calls this order of bytes RAW.
extension VideoFrame {
  private static let bytesPerPixel = 3

  /// Red, green and blue for each pixel, row by row from the top.
  public var rgb: [UInt8] {
    let count = size.area * Self.bytesPerPixel
    let width = Int32(size.width)
    let chroma = Int32(size.chroma.width)
    return [UInt8](unsafeUninitializedCapacity: count) { buffer, initialized in
      withPlanes { planes in
        _ = I420ToRAW(
          planes.y, width, planes.u, chroma, planes.v, chroma, buffer.baseAddress, width * Int32(Self.bytesPerPixel),
          width, Int32(size.height))
      }
      initialized = count
    }
  }

  /// Returns nil unless `rgb` holds exactly one frame of that size, laid out as the property `rgb` is.
  public init?(size: VideoSize, rgb: [UInt8], captureTime: Instant) {
    guard size.isUsable, rgb.count == size.area * Self.bytesPerPixel else { return nil }
    let width = Int32(size.width)
    let chroma = Int32(size.chroma.width)
    self = VideoFrame(size: size, captureTime: captureTime) { planes in
      RAWToI420(
        rgb, width * Int32(Self.bytesPerPixel), planes.y, width, planes.u, chroma, planes.v, chroma, width,
        Int32(size.height))
    }
  }
}
