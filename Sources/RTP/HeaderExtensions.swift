import Basics

/// The ids that a stream negotiated for the header extensions that congestion control needs (RFC 8285).
package struct HeaderExtensions: Sendable {
  package static let sendTimeURI = "http://www.webrtc.org/experiments/rtp-hdrext/abs-send-time"
  package static let transportSequenceURI = "http://www.ietf.org/id/draft-holmer-rmcat-transport-wide-cc-extensions-01"

  /// What one packet carries in them.
  struct Stamp {
    /// Seconds in 6.18 fixed point.
    var sendTime: UInt32?
    var transportSequence: UInt16?
  }

  package var sendTime: UInt8?
  package var transportSequence: UInt8?

  package init(sendTime: UInt8? = nil, transportSequence: UInt8? = nil) {
    (self.sendTime, self.transportSequence) = (sendTime, transportSequence)
  }

  /// Follows the fixed header, which `packet` holds. Each element is padded to a word of its own.
  func write(_ stamp: Stamp, to packet: inout [UInt8]) {
    let time = sendTime.flatMap { id in stamp.sendTime.map { UInt32(id << 4 | 2) << 24 | $0 & 0xFF_FFFF } }
    let sequence = transportSequence.flatMap { id in
      stamp.transportSequence.map { UInt32(id << 4 | 1) << 24 | UInt32($0) << 8 }
    }
    guard time != nil || sequence != nil else { return }
    packet[0] |= 0x10
    packet.append(bigEndian: UInt32(time != nil && sequence != nil ? 0xBEDE_0002 : 0xBEDE_0001))
    if let time { packet.append(bigEndian: time) }
    if let sequence { packet.append(bigEndian: sequence) }
  }

  func read(from packet: Span<UInt8>, header: RTPHeader) -> Stamp {
    var (stamp, offset) = (Stamp(), header.extensionBlock.lowerBound + 4)
    guard !header.extensionBlock.isEmpty, let profile = packet.bigEndian(UInt16.self, at: offset - 4),
      profile == 0xBEDE || profile >> 4 == 0x100
    else { return stamp }
    while offset < header.extensionBlock.upperBound, let first = packet.byte(at: offset) {
      offset += 1
      guard first != 0 else { continue }
      let (id, length) =
        profile == 0xBEDE ? (first >> 4, Int(first & 15) + 1) : (first, Int(packet.byte(at: offset) ?? 0))
      if profile != 0xBEDE { offset += 1 }
      if id == sendTime, length == 3 {
        stamp.sendTime = packet.bigEndian(UInt32.self, at: offset - 1).map { $0 & 0xFF_FFFF }
      }
      if id == transportSequence, length >= 2 { stamp.transportSequence = packet.bigEndian(UInt16.self, at: offset) }
      offset += length
    }
    return stamp
  }
}
