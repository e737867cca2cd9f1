import Basics

extension VideoFrame {
  /// The picture at `quarters` fourths of its sides, by bilinear sampling. The engine links no scaler.
  func shrunk(toQuarters quarters: Int) -> VideoFrame {
    guard quarters < 4, min(size.width, size.height) >= 64 else { return self }
    let smaller = VideoSize(width: size.width * quarters / 8 * 2, height: size.height * quarters / 8 * 2)
    return VideoFrame(size: smaller, captureTime: captureTime) { target in
      withPlanes { source in
        Self.shrink(source.y, size, into: target.y, smaller)
        Self.shrink(source.u, size.chroma, into: target.u, smaller.chroma)
        Self.shrink(source.v, size.chroma, into: target.v, smaller.chroma)
      }
    }
  }

  private static func shrink(
    _ source: UnsafePointer<UInt8>, _ from: VideoSize, into target: UnsafeMutablePointer<UInt8>, _ to: VideoSize
  ) {
    /// For each new pixel, the old one before its centre, and the next one's weight in 256ths.
    func taps(_ old: Int, _ new: Int) -> [(index: Int, weight: Int)] {
      (0..<new).map { min((2 * $0 + 1) * old * 128 / new - 128, (old - 1) * 256 - 1) }.map { ($0 >> 8, $0 & 255) }
    }
    let columns = taps(from.width, to.width)
    for (row, (top, down)) in taps(from.height, to.height).enumerated() {
      let (upper, lower, output) = (source + top * from.width, source + (top + 1) * from.width, target + row * to.width)
      for (column, (left, right)) in columns.enumerated() {
        let above = Int(upper[left]) &* (256 &- right) &+ Int(upper[left &+ 1]) &* right
        let below = Int(lower[left]) &* (256 &- right) &+ Int(lower[left &+ 1]) &* right
        output[column] = UInt8(truncatingIfNeeded: (above &* (256 &- down) &+ below &* down &+ 32_768) >> 16)
      }
    }
  }
}
