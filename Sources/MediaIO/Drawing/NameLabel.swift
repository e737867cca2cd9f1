import Basics
private import CText

/// A name in white on a dark bar, for the lower left corner of a tile.
struct NameLabel {
  private static let minHeight = 14
  private static let maxCharacters = 100

  private let mask: [UInt8]
  private let maskSize: VideoSize
  private let textWidth: Int

  /// Nil if the tile is too small for one.
  init?(_ name: String, tile: VideoSize) {
    let height = max(Self.minHeight, tile.height / 14) & ~1
    let width = (tile.width - height) & ~3
    guard width >= height, tile.height >= 2 * height else { return nil }
    var mask = [UInt8](repeating: 0, count: width * height)
    let used = shim_draw_text(name.printable.excerpt(Self.maxCharacters), &mask, Int32(width), Int32(height))
    self.mask = mask
    maskSize = VideoSize(width: width, height: height)
    textWidth = Int(used).clamped(to: 0...width)
  }

  func draw(on canvas: inout Canvas, in tile: Region) {
    let height = maskSize.height
    let top = tile.top + tile.size.height - height
    canvas.fill(x: tile.left, y: top, width: (textWidth + height) & ~1, height: height, Canvas.black)
    let stride = canvas.picture.size.width
    let contrast = Int(Canvas.white.y - Canvas.black.y)
    canvas.picture.pixels.withUnsafeMutableBufferPointer { pixels in
      for row in 0..<height {
        let start = (top + row) * stride + tile.left + height / 2
        for column in 0..<textWidth {
          pixels[start + column] = Canvas.black.y + UInt8(Int(mask[row * maskSize.width + column]) * contrast / 255)
        }
      }
    }
  }
}
