/// Reads the fields of a header, most significant bit first. A read past the end returns nil.
package struct BitReader {
  private let bytes: ArraySlice<UInt8>
  private var position = 0

  package init(_ bytes: ArraySlice<UInt8>) { self.bytes = bytes }

  /// `count` is at most 32.
  package mutating func read(_ count: Int) -> Int? {
    guard position + count <= 8 * bytes.count else { return nil }
    defer { position += count }
    return (position..<position + count).reduce(0) { value, bit in
      let byte = Int(bytes[bytes.startIndex + bit / 8])
      let shift: Int = 7 - bit % 8
      return value << 1 | byte >> shift & 1
    }
  }

  package mutating func skip(_ count: Int) { position += count }

  /// An unsigned Exp-Golomb number (H.264 §9.1).
  package mutating func readGolomb() -> Int? {
    for zeros in 0..<32 {
      guard let bit = read(1) else { return nil }
      if bit == 1 { return read(zeros).map { 1 << zeros - 1 + $0 } }
    }
    return nil
  }
}
