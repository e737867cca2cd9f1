import Basics

/// The fixed header of an RTP packet, and where its other parts lie (RFC 3550 §5.1).
package struct RTPHeader: Equatable, Sendable {
  package static let size = 12

  package var isMarked: Bool
  package var payloadType: UInt8
  package var sequence: UInt16
  package var timestamp: UInt32
  package var ssrc: UInt32
  /// Empty for a packet that is only padding.
  package private(set) var payload = 0..<0
  private(set) var extensionBlock = 0..<0

  package init(isMarked: Bool, payloadType: UInt8, sequence: UInt16, timestamp: UInt32, ssrc: UInt32) {
    self.isMarked = isMarked
    self.payloadType = payloadType
    self.sequence = sequence
    self.timestamp = timestamp
    self.ssrc = ssrc
  }

  package init?(parsing packet: Span<UInt8>) {
    guard let first = packet.bigEndian(UInt32.self, at: 0), first >> 30 == 2,
      let timestamp = packet.bigEndian(UInt32.self, at: 4), let ssrc = packet.bigEndian(UInt32.self, at: 8)
    else { return nil }
    var start = Self.size + 4 * Int(first >> 24 & 0x0F)
    var end = packet.count
    let extensionStart = start
    if first & 0x1000_0000 != 0 {
      guard let words = packet.bigEndian(UInt16.self, at: start + 2) else { return nil }
      start += 4 + 4 * Int(words)
    }
    if first & 0x2000_0000 != 0 {
      guard let padding = packet.byte(at: end - 1), padding > 0 else { return nil }
      end -= Int(padding)
    }
    guard start <= end else { return nil }
    self.init(
      isMarked: first & 0x80_0000 != 0, payloadType: UInt8(first >> 16 & 0x7F),
      sequence: UInt16(truncatingIfNeeded: first), timestamp: timestamp, ssrc: ssrc)
    extensionBlock = extensionStart..<start
    payload = start..<end
  }

  package func write(to packet: inout [UInt8]) {
    let first: UInt32 = 0x8000_0000 | (isMarked ? 0x80_0000 : 0) | UInt32(payloadType & 0x7F) << 16
    packet.append(bigEndian: UInt64(first | UInt32(sequence)) << 32 | UInt64(timestamp))
    packet.append(bigEndian: ssrc)
  }
}

/// RTP and RTCP share a port, and their second byte tells them apart (RFC 5761 §4).
package func isRTCP(_ packet: Span<UInt8>) -> Bool { packet.byte(at: 1).map { (192...223).contains($0) } ?? false }

/// Turns 16-bit sequence numbers into ones that never wrap.
struct SequenceUnwrapper {
  private(set) var highest: Int64?

  mutating func unwrap(_ sequence: UInt16) -> Int64 {
    let reference = highest ?? Int64(sequence)
    let unwrapped = reference + Int64(Int16(truncatingIfNeeded: sequence &- UInt16(truncatingIfNeeded: reference)))
    highest = max(reference, unwrapped)
    return unwrapped
  }
}
