import Basics
import CFFmpeg

extension VideoFrame {
  /// The frame as large as it fits in `box`, in the middle of black bars.
  func letterboxed(in box: VideoSize) -> VideoFrame {
    guard size != box else { return self }
    // Sides and offsets are even, so that the chroma planes line up.
    let inner = VideoShape(limit: .fit(box)).size(for: size)
    var result = VideoFrame.black(size: box, captureTime: captureTime)
    guard inner.width <= box.width, inner.height <= box.height else { return result }
    let left = (box.width - inner.width) / 4 * 2
    let top = (box.height - inner.height) / 4 * 2
    let lumaStart = top * box.width + left
    let chromaStart = box.area + top / 2 * box.chroma.width + left / 2
    result.pixels.withUnsafeMutableBufferPointer { pixels in
      guard let target = pixels.baseAddress else { return }
      withPlanes { source in
        let from = Int32(size.chroma.width)
        let to = Int32(box.chroma.width)
        _ = I420Scale(
          source.y, Int32(size.width), source.u, from, source.v, from, Int32(size.width), Int32(size.height),
          target + lumaStart, Int32(box.width), target + chromaStart, to, target + chromaStart + box.chroma.area, to,
          Int32(inner.width), Int32(inner.height), kFilterBox)
      }
    }
    return result
  }
}
