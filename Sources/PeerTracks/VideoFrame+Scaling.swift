import Basics
import CMedia

extension VideoFrame {
  /// A frame with a shorter side than this is cheap enough as it is.
  private static let minSideToScale = 64

  /// The frame with its sides multiplied by `scale`, and rounded down to even numbers.
  func scaledDown(by scale: Double) -> VideoFrame {
    guard scale < 1, min(size.width, size.height) >= Self.minSideToScale else { return self }
    let smaller = VideoSize(width: Int(Double(size.width) * scale) & ~1, height: Int(Double(size.height) * scale) & ~1)
    return VideoFrame(size: smaller, captureTime: captureTime) { target in
      withPlanes { source in
        Self.scalePlane(source.y, of: size, into: target.y, of: smaller)
        Self.scalePlane(source.u, of: size.chroma, into: target.u, of: smaller.chroma)
        Self.scalePlane(source.v, of: size.chroma, into: target.v, of: smaller.chroma)
      }
    }
  }

  private static func scalePlane(
    _ source: UnsafePointer<UInt8>, of old: VideoSize, into target: UnsafeMutablePointer<UInt8>, of new: VideoSize
  ) {
    ScalePlane(
      source, Int32(old.width), Int32(old.width), Int32(old.height),
      target, Int32(new.width), Int32(new.width), Int32(new.height), kFilterBilinear)
  }
}
