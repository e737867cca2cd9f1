import Basics

extension RTCPPacket {
  /// The packets of a compound that peerd acts on. Others are skipped, and a broken length ends the reading.
  package static func parse(compound: Span<UInt8>) -> [RTCPPacket] {
    var packets = [RTCPPacket]()
    var offset = 0
    packets.reserveCapacity(4)
    while let header = compound.bigEndian(UInt32.self, at: offset), header >> 30 == 2 {
      let end = offset + 4 + 4 * Int(header & 0xFFFF)
      guard end <= compound.count else { break }
      let padding = header & 0x2000_0000 != 0 ? Int(compound[end - 1]) : 0
      let body = compound.extracting(offset + 4..<end).extracting(droppingLast: padding)
      if let sender = body.bigEndian(UInt32.self, at: 0) {
        let kind = UInt8(truncatingIfNeeded: header >> 16)
        for content in contents(kind: kind, count: Int(header >> 24 & 0x1F), body: body) {
          packets.append(RTCPPacket(sender: sender, content))
        }
      }
      offset = end
    }
    return packets
  }

  /// `count` is the number of report blocks, or the format of a feedback message.
  private static func contents(kind: UInt8, count: Int, body: Span<UInt8>) -> [Content] {
    switch (kind, count) {
    case (Kind.senderReport, _):
      guard let time = body.bigEndian(UInt64.self, at: 4), let timestamp = body.bigEndian(UInt32.self, at: 12),
        let packets = body.bigEndian(UInt32.self, at: 16), let bytes = body.bigEndian(UInt32.self, at: 20)
      else { return [] }
      let info = SenderInfo(ntpTime: time, timestamp: timestamp, packetCount: packets, byteCount: bytes)
      return [.report(info, (0..<count).compactMap { ReportBlock(body, at: 24 + 24 * $0) })]
    case (Kind.receiverReport, _):
      return [.report(nil, (0..<count).compactMap { ReportBlock(body, at: 4 + 24 * $0) })]
    case (Kind.bye, _):
      return [.bye]
    case (Kind.transportFeedback, 1):
      // Each entry is a sequence number, and a mask of the 16 after it (RFC 4585 §6.2.1).
      let sequences = stride(from: 8, to: min(body.count, 1200), by: 4).flatMap { offset -> [UInt16] in
        guard let entry = body.bigEndian(UInt32.self, at: offset) else { return [] }
        return (0...16).filter { (entry << 1 | 1) >> $0 & 1 == 1 }.map { UInt16(entry >> 16) &+ $0 }
      }
      return body.bigEndian(UInt32.self, at: 4).map { [.nack(media: $0, sequences: sequences)] }
        ?? []
    case (Kind.transportFeedback, 15):
      return TransportFeedback(body: body).map { [.transportFeedback($0)] } ?? []
    case (Kind.payloadFeedback, 15):
      guard body.bigEndian(UInt32.self, at: 8) == Kind.rembIdentifier, let word = body.bigEndian(UInt32.self, at: 12)
      else { return [] }
      let sources = (0..<Int(word >> 24)).compactMap { body.bigEndian(UInt32.self, at: 16 + 4 * $0) }
      return [.remb(Int(word & 0x3_FFFF) << min(Int(word >> 18 & 0x3F), 20), sources: sources)]
    case (Kind.payloadFeedback, 1):
      return body.bigEndian(UInt32.self, at: 4).map { [.pli(media: $0)] } ?? []
    case (Kind.payloadFeedback, 4):
      return stride(from: 8, to: body.count, by: 8).compactMap { offset in
        guard let media = body.bigEndian(UInt32.self, at: offset), let serial = body.byte(at: offset + 4) else {
          return nil
        }
        return .fir(media: media, serial: serial)
      }
    default:
      return []
    }
  }
}

extension ReportBlock {
  fileprivate init?(_ body: Span<UInt8>, at offset: Int) {
    guard offset + 24 <= body.count else { return nil }
    let words = InlineArray<6, UInt32> { body.bigEndian(UInt32.self, at: offset + 4 * $0) ?? 0 }
    self.init(ssrc: words[0])
    fractionLost = UInt8(words[1] >> 24)
    packetsLost = Int32(bitPattern: words[1] << 8) >> 8
    highestSequence = words[2]
    jitter = words[3]
    lastSenderReport = words[4]
    delaySinceSenderReport = words[5]
  }
}
