// Without `@inlinable`, other targets would call generic code like this unspecialized, for every packet.

extension Span<UInt8> {
  /// The one checked read that every binary parser is built on.
  @inlinable package func bigEndian<T: FixedWidthInteger & UnsignedInteger & BitwiseCopyable>(_: T.Type, at offset: Int)
    -> T?
  {
    guard offset >= 0, offset <= count - T.bitWidth / 8 else { return nil }
    return withUnsafeBytes { T(bigEndian: $0.loadUnaligned(fromByteOffset: offset, as: T.self)) }
  }

  @inlinable package func byte(at offset: Int) -> UInt8? { offset >= 0 && offset < count ? self[offset] : nil }
}

extension [UInt8] {
  @inlinable package init(copying bytes: Span<UInt8>) { self = bytes.withUnsafeBufferPointer { [UInt8]($0) } }

  @inlinable package mutating func append(copying bytes: Span<UInt8>) {
    bytes.withUnsafeBufferPointer { append(contentsOf: $0) }
  }

  @inlinable package mutating func append(bigEndian value: some FixedWidthInteger) {
    Swift.withUnsafeBytes(of: value.bigEndian) { append(contentsOf: $0) }
  }
}
