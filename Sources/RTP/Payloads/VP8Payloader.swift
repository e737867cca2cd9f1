import Basics

/// VP8 in RTP (RFC 7741).
final class VP8Payloader: Payloader {
  private static let descriptorSize = 4

  private var pictureID: UInt16 = 0

  /// Every packet says partition 0, which is all that some servers forward.
  override func packetize(_ frame: [UInt8], isKeyFrame: Bool, into batch: inout PacketBatch) {
    batch.addFragments(of: frame[...], maxSize: Packetizer.maxPayload - Self.descriptorSize) { bytes, isFirst, _ in
      bytes.append(bigEndian: (isFirst ? 0x9080_8000 : 0x8080_8000) | UInt32(pictureID))
    }
    pictureID = (pictureID + 1) & 0x7FFF
  }

  override func inspect(_ payload: Span<UInt8>) -> Verdict {
    // The S bit with partition 0 starts a frame, and the frame's lowest bit is clear in a key frame.
    guard let offset = Self.dataOffset(in: payload), payload[0] & 0x17 == 0x10, let first = payload.byte(at: offset)
    else { return .pass(startsKeyFrame: false) }
    return .pass(startsKeyFrame: first & 1 == 0)
  }

  override func depacketize(_ payload: Span<UInt8>, into frame: inout [UInt8]) -> Bool {
    guard let offset = Self.dataOffset(in: payload) else { return false }
    frame.append(copying: payload.extracting(droppingFirst: offset))
    return true
  }

  /// Where the frame's bytes begin, after the payload descriptor (§4.2).
  fileprivate static func dataOffset(in payload: Span<UInt8>) -> Int? {
    guard let first = payload.byte(at: 0) else { return nil }
    guard first & 0x80 != 0 else { return 1 }
    guard let present = payload.byte(at: 1) else { return nil }
    var offset = 2
    if present & 0x80 != 0 { offset += payload.sizeOfPictureID(at: offset) }
    if present & 0x40 != 0 { offset += 1 }  // TL0PICIDX
    if present & 0x30 != 0 { offset += 1 }  // TID and KEYIDX
    return offset <= payload.count ? offset : nil
  }
}

extension PacketBatch {
  /// Each layer of a VP8 simulcast numbers its pictures by itself, and a receiver cannot follow a jump from one to
  /// another. With the descriptor cut down to its first byte, it goes by sequence numbers instead.
  package mutating func removeLayerNumbering() {
    guard codec == .vp8 else { return }
    for index in packets.indices {
      let range = packets[index].range
      guard let offset = VP8Payloader.dataOffset(in: bytes.span.extracting(range)) else { continue }
      let start = range.lowerBound + offset - 1
      bytes[start] = bytes[range.lowerBound] & 0x7F
      packets[index].range = start..<range.upperBound
    }
  }
}

extension Span<UInt8> {
  /// In VP8 and VP9, its first bit says whether it has a second byte.
  func sizeOfPictureID(at offset: Int) -> Int { (byte(at: offset) ?? 0) & 0x80 != 0 ? 2 : 1 }
}
