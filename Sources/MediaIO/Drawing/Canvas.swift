import Basics

/// Flat drawing on a picture, for the pictures that peerd makes itself.
package struct Canvas {
  package typealias Colour = (y: UInt8, u: UInt8, v: UInt8)

  package static let white: Colour = (235, 128, 128)
  package static let black: Colour = (16, 128, 128)

  /// Three pixels by five: each octal digit is a row.
  private static let glyphs: [Character: Int] = [
    "0": 0o75557, "1": 0o26227, "2": 0o71747, "3": 0o71717, "4": 0o55711, "5": 0o74717, "6": 0o74757, "7": 0o71111,
    "8": 0o75757, "9": 0o75717, ":": 0o02020, ".": 0o00002, "A": 0o25755, "D": 0o65556, "E": 0o74647, "G": 0o74557,
    "I": 0o72227, "L": 0o44447, "N": 0o75555, "O": 0o75557, "P": 0o75744, "R": 0o65655, "S": 0o34216,
  ]

  package var picture: VideoFrame

  package init(_ picture: VideoFrame) { self.picture = picture }

  /// What lies outside the picture is left out.
  package mutating func fill(x: Int, y: Int, width: Int, height: Int, _ colour: Colour) {
    let size = picture.size
    let planes = [
      (0, size, 1, colour.y), (size.area, size.chroma, 2, colour.u),
      (size.area + size.chroma.area, size.chroma, 2, colour.v),
    ]
    picture.pixels.withUnsafeMutableBufferPointer { pixels in
      for (start, plane, step, value) in planes {
        let columns = (x / step..<(x + max(0, width)) / step).clamped(to: 0..<plane.width)
        for row in (y / step..<(y + max(0, height)) / step).clamped(to: 0..<plane.height) {
          (pixels.baseAddress! + start + row * plane.width + columns.lowerBound).update(
            repeating: value, count: columns.count)
        }
      }
    }
  }

  /// Writes a line that is centred on `middle`, and takes `share` of the width.
  mutating func write(_ text: String, middle: Int, share: Double, _ colour: Colour) {
    let dot = max(1, min(Int(Double(picture.size.width) * share) / (4 * text.count), picture.size.height / 40))
    let left = (picture.size.width - (4 * text.count - 1) * dot) / 2
    for (index, character) in text.enumerated() {
      for bit in 0..<15 where Self.glyphs[character, default: 0] >> (14 - bit) & 1 == 1 {
        fill(
          x: left + (4 * index + bit % 3) * dot, y: middle + (2 * (bit / 3) - 5) * dot / 2, width: dot, height: dot,
          colour)
      }
    }
  }
}
