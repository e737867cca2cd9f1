import Basics

/// H.264 in RTP, in packetization mode 1 (RFC 6184).
enum H264Payload {
  private static let aggregate: UInt8 = 24
  private static let fragment: UInt8 = 28

  static func packetize(_ picture: [UInt8], into batch: inout PacketBatch) {
    for unit in H264.units(in: picture) where H264.isWorthSending(unit) {
      guard unit.count > Packetizer.largestPayload, let header = unit.first else {
        batch.addFragments(of: unit, largest: .max) { _, _, _ in }
        continue
      }
      batch.addFragments(of: unit.dropFirst(), largest: Packetizer.largestPayload - 2) { bytes, isFirst, isLast in
        bytes.append(header & 0xE0 | fragment)
        bytes.append((isFirst ? 0x80 : 0) | (isLast ? 0x40 : 0) | header & 0x1F)
      }
    }
  }

  /// True at a sequence parameter set, or at the start of an IDR picture's first slice.
  static func startsKeyFrame(_ payload: Span<UInt8>) -> Bool {
    func opens(_ header: UInt8?, _ next: UInt8?) -> Bool {
      let type = (header ?? 0) & 0x1F
      return type == H264.sequenceParameters || (type == H264.idrSlice && (next ?? 0) & 0x80 != 0)
    }
    switch (payload.byte(at: 0) ?? 0) & 0x1F {
    case aggregate:
      let units = aggregatedUnits(in: payload) ?? []
      return units.contains { opens(payload.byte(at: $0.lowerBound), payload.byte(at: $0.lowerBound + 1)) }
    case fragment: return (payload.byte(at: 1) ?? 0) & 0x80 != 0 && opens(payload.byte(at: 1), payload.byte(at: 2))
    default: return opens(payload.byte(at: 0), payload.byte(at: 1))
    }
  }

  /// Appends the payload's units in Annex B form. Returns false for a payload that is malformed.
  static func depacketize(_ payload: Span<UInt8>, into picture: inout [UInt8]) -> Bool {
    guard let header = payload.byte(at: 0) else { return false }
    switch header & 0x1F {
    case 1..<aggregate:
      picture += H264.startCode
      picture.append(copying: payload)
    case aggregate:
      guard let units = aggregatedUnits(in: payload) else { return false }
      for unit in units {
        picture += H264.startCode
        picture.append(copying: payload.extracting(unit))
      }
    case fragment:
      guard let flags = payload.byte(at: 1) else { return false }
      if flags & 0x80 != 0 { picture += H264.startCode + [header & 0xE0 | flags & 0x1F] }
      picture.append(copying: payload.extracting(droppingFirst: 2))
    default:
      return false
    }
    return true
  }

  private static func aggregatedUnits(in payload: Span<UInt8>) -> [Range<Int>]? {
    var (units, offset) = ([Range<Int>](), 1)
    while let length = payload.bigEndian(UInt16.self, at: offset).map(Int.init) {
      guard offset + 2 + length <= payload.count else { return nil }
      if length > 0 { units.append(offset + 2..<offset + 2 + length) }
      offset += 2 + length
    }
    return units
  }
}
