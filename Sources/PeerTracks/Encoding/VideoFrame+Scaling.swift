import Basics
import CMedia

extension VideoSize {
  /// A frame with a shorter side than this is cheap enough as it is.
  private static let minSideToScale = 64

  /// The sides multiplied by `scale`, and rounded down to even numbers.
  func scaledDown(by scale: Double) -> VideoSize {
    guard scale < 1, min(width, height) >= Self.minSideToScale else { return self }
    return VideoSize(width: Int(Double(width) * scale) & ~1, height: Int(Double(height) * scale) & ~1)
  }
}

extension VideoFrame {
  func scaled(to newSize: VideoSize) -> VideoFrame {
    guard newSize != size else { return self }
    return VideoFrame(size: newSize, captureTime: captureTime) { target in
      withPlanes { source in
        Self.scalePlane(source.y, of: size, into: target.y, of: newSize)
        Self.scalePlane(source.u, of: size.chroma, into: target.u, of: newSize.chroma)
        Self.scalePlane(source.v, of: size.chroma, into: target.v, of: newSize.chroma)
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
