/// A temporal unit of AV1 in the low-overhead format: a row of OBUs (its specification, §5.2 and §5.3).
package enum AV1: Bitstream {
  package struct OBU {
    /// One byte, or two with the extension.
    package var header: ArraySlice<UInt8>
    package var payload: ArraySlice<UInt8>

    package var type: UInt8 { header[header.startIndex] >> 3 & 0x0F }

    /// RTP leaves out temporal delimiters, tile lists and padding.
    package var isWorthSending: Bool { ![2, 8, 15].contains(type) }

    /// As RTP carries it.
    package var withoutSize: [UInt8] { header(hasSize: false) + payload }

    /// As decoders and files take it.
    package var withSize: [UInt8] {
      var bytes = header(hasSize: true)
      AV1.append(leb128: payload.count, to: &bytes)
      return bytes + payload
    }

    private func header(hasSize: Bool) -> [UInt8] {
      var bytes = Array(header)
      bytes[0] = hasSize ? bytes[0] | AV1.hasSizeFlag : bytes[0] & ~AV1.hasSizeFlag
      return bytes
    }
  }

  private static let sequenceHeader: UInt8 = 1
  private static let frameHeader: UInt8 = 3
  private static let frame: UInt8 = 6
  private static let hasExtensionFlag: UInt8 = 0x04
  private static let hasSizeFlag: UInt8 = 0x02

  /// Those ahead of any damage. One that states no size runs to the end.
  package static func units(in bytes: ArraySlice<UInt8>) -> [OBU] {
    var units: [OBU] = []
    var rest = bytes
    while let first = rest.first {
      let headerSize = first & hasExtensionFlag == 0 ? 1 : 2
      guard rest.count >= headerSize else { break }
      let header = rest.prefix(headerSize)
      rest = rest.dropFirst(headerSize)
      var size = rest.count
      if first & hasSizeFlag != 0 {
        guard let stated = readLEB128(rest.span, at: 0), stated.value <= rest.count - stated.size else { break }
        size = stated.value
        rest = rest.dropFirst(stated.size)
      }
      units.append(OBU(header: header, payload: rest.prefix(size)))
      rest = rest.dropFirst(size)
    }
    return units
  }

  package static func isKeyFrame(_ bytes: [UInt8]) -> Bool {
    let units = units(in: bytes[...])
    guard units.contains(where: { $0.type == sequenceHeader }),
      let flags = units.first(where: { $0.type == frame || $0.type == frameHeader })?.payload.first
    else { return false }
    // show_existing_frame and frame_type are both 0.
    return flags >> 5 == 0
  }

  package static func setup(from keyFrame: [UInt8]) -> [UInt8] {
    units(in: keyFrame[...]).first { $0.type == sequenceHeader }?.withSize ?? []
  }

  /// A number in groups of seven bits, the lowest first (§4.10.5), and how many bytes it takes.
  package static func readLEB128(_ bytes: Span<UInt8>, at offset: Int) -> (value: Int, size: Int)? {
    var value = 0
    for index in 0..<8 {
      guard let byte = bytes.byte(at: offset + index) else { return nil }
      value |= Int(byte & 0x7F) << (7 * index)
      if byte & 0x80 == 0 { return (value, index + 1) }
    }
    return nil
  }

  package static func append(leb128 value: Int, to bytes: inout [UInt8]) {
    var rest = value
    while rest >= 0x80 {
      bytes.append(UInt8(rest & 0x7F) | 0x80)
      rest >>= 7
    }
    bytes.append(UInt8(rest))
  }
}
