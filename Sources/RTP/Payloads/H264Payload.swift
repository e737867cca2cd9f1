import Basics

/// H.264 in RTP, in packetization mode 1 (RFC 6184).
enum H264Payload {
  /// The slice with which a picture begins.
  enum FirstSlice {
    case idr, intra, predicted
  }

  /// The units that a payload holds, whole or in part.
  struct Contents {
    /// An SEI, a parameter set or a delimiter.
    var hasPreamble = false
    var hasSlice = false
    var firstSlice: FirstSlice?
    var continuesUnit = false
    var leavesUnitOpen = false

    /// `next` is the byte after the unit's header, if the payload has it.
    fileprivate mutating func add(header: UInt8?, next: UInt8?) {
      let type = (header ?? 0) & 0x1F
      hasPreamble = hasPreamble || (H264.sei...H264.delimiter).contains(type)
      hasSlice = hasSlice || (1...H264.idrSlice).contains(type)
      // A slice header opens with two Exp-Golomb numbers: first_mb_in_slice, where 0 is `1`, and slice_type, where
      // the I types are `011` and `0001000` (H.264 §7.3.3).
      guard type == 1 || type == H264.idrSlice, firstSlice == nil, let next, next & 0x80 != 0 else { return }
      let isIntra = next >> 4 == 0b1011 || next == 0b1000_1000
      firstSlice = type == H264.idrSlice ? .idr : isIntra ? .intra : .predicted
    }
  }

  /// A filler unit with no content, which decoders skip.
  static let filler: [UInt8] = [0x0C, 0x80]

  private static let aggregate: UInt8 = 24
  private static let fragment: UInt8 = 28

  static func packetize(_ picture: [UInt8], into batch: inout PacketBatch) {
    for unit in H264.units(in: picture) where H264.isWorthSending(unit) {
      guard unit.count > Packetizer.maxPayload, let header = unit.first else {
        batch.addFragments(of: unit, largest: .max) { _, _, _ in }
        continue
      }
      batch.addFragments(of: unit.dropFirst(), largest: Packetizer.maxPayload - 2) { bytes, isFirst, isLast in
        bytes.append(header & 0xE0 | fragment)
        bytes.append((isFirst ? 0x80 : 0) | (isLast ? 0x40 : 0) | header & 0x1F)
      }
    }
  }

  static func contents(of payload: Span<UInt8>) -> Contents {
    var contents = Contents()
    switch (payload.byte(at: 0) ?? 0) & 0x1F {
    case aggregate:
      for unit in aggregatedUnits(in: payload) ?? [] {
        contents.add(header: payload[unit.lowerBound], next: unit.count > 1 ? payload[unit.lowerBound + 1] : nil)
      }
    case fragment:
      guard let flags = payload.byte(at: 1) else { break }
      contents.continuesUnit = flags & 0x80 == 0
      contents.leavesUnitOpen = flags & 0x40 == 0
      contents.add(header: flags, next: contents.continuesUnit ? nil : payload.byte(at: 2))
    default:
      contents.add(header: payload.byte(at: 0), next: payload.byte(at: 1))
    }
    return contents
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
