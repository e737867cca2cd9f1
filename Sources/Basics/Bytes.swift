extension Span<UInt8> {
  /// The one checked read that every binary parser is built on.
  @inline(__always)
  package func bigEndian<T: FixedWidthInteger & UnsignedInteger>(_: T.Type, at offset: Int) -> T? {
    guard offset >= 0, offset <= count - T.bitWidth / 8 else { return nil }
    var value: T = 0
    for index in 0..<T.bitWidth / 8 { value = value << 8 | T(truncatingIfNeeded: self[offset + index]) }
    return value
  }

  @inline(__always)
  package func byte(at offset: Int) -> UInt8? { offset >= 0 && offset < count ? self[offset] : nil }
}

extension [UInt8] {
  package init(copying bytes: Span<UInt8>) { self = bytes.withUnsafeBufferPointer { [UInt8]($0) } }

  package mutating func append(copying bytes: Span<UInt8>) {
    bytes.withUnsafeBufferPointer { append(contentsOf: $0) }
  }

  @inline(__always)
  package mutating func append(bigEndian value: some FixedWidthInteger) {
    Swift.withUnsafeBytes(of: value.bigEndian) { append(contentsOf: $0) }
  }
}
