import Basics
import CFFmpeg

/// A part of a frame. Its sides and offsets are even, so that the chroma planes line up.
struct Region: Hashable {
  var left = 0
  var top = 0
  var size: VideoSize
}

extension VideoFrame {
  /// The frame as large as it fits in `box`, in the middle of black bars.
  package func letterboxed(in box: VideoSize) -> VideoFrame {
    guard size != box else { return self }
    var result = VideoFrame.black(size: box, captureTime: captureTime)
    result.draw(self, fittedInto: Region(size: box))
    return result
  }

  /// The region has to lie within this frame.
  mutating func draw(_ other: VideoFrame, fittedInto region: Region) {
    let inner = VideoShape(limit: .fit(region.size)).size(for: other.size)
    guard inner.width <= region.size.width, inner.height <= region.size.height else { return }
    let left = region.left + (region.size.width - inner.width) / 4 * 2
    let top = region.top + (region.size.height - inner.height) / 4 * 2
    let box = size
    let lumaStart = top * box.width + left
    let chromaStart = box.area + top / 2 * box.chroma.width + left / 2
    pixels.withUnsafeMutableBufferPointer { pixels in
      guard let target = pixels.baseAddress else { return }
      other.withPlanes { source in
        let width = Int32(other.size.width)
        let from = Int32(other.size.chroma.width)
        let to = Int32(box.chroma.width)
        _ = I420Scale(
          source.y, width, source.u, from, source.v, from, width, Int32(other.size.height),
          target + lumaStart, Int32(box.width), target + chromaStart, to, target + chromaStart + box.chroma.area, to,
          Int32(inner.width), Int32(inner.height), kFilterBox)
      }
    }
  }
}
