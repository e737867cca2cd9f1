import Basics

/// VP8 in RTP (RFC 7741).
enum VP8Payload {
  /// Every packet says partition 0, which is all that some servers forward.
  static func packetize(_ frame: [UInt8], pictureID: UInt16, into batch: inout PacketBatch) {
    batch.addFragments(of: frame[...], largest: Packetizer.maxPayload - 4) { bytes, isFirst, _ in
      bytes.append(bigEndian: (isFirst ? 0x9080_8000 : 0x8080_8000) | UInt32(pictureID))
    }
  }

  /// Where the frame's bytes begin, after the payload descriptor (§4.2).
  private static func dataOffset(in payload: Span<UInt8>) -> Int? {
    guard let first = payload.byte(at: 0) else { return nil }
    guard first & 0x80 != 0 else { return 1 }
    guard let present = payload.byte(at: 1) else { return nil }
    var offset = 2
    if present & 0x80 != 0 { offset += (payload.byte(at: offset) ?? 0) & 0x80 != 0 ? 2 : 1 }
    if present & 0x40 != 0 { offset += 1 }
    if present & 0x30 != 0 { offset += 1 }
    return offset <= payload.count ? offset : nil
  }

  static func startsKeyFrame(_ payload: Span<UInt8>) -> Bool {
    guard let offset = dataOffset(in: payload), payload[0] & 0x17 == 0x10 else { return false }
    return payload.byte(at: offset).map { $0 & 1 == 0 } ?? false
  }

  /// Returns false for a payload that is malformed.
  static func depacketize(_ payload: Span<UInt8>, into frame: inout [UInt8]) -> Bool {
    guard let offset = dataOffset(in: payload) else { return false }
    frame.append(copying: payload.extracting(droppingFirst: offset))
    return true
  }
}
