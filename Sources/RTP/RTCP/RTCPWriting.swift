import Basics

extension RTCPPacket {
  package func write(to packet: inout [UInt8]) {
    let start = packet.count
    packet.append(bigEndian: UInt64(sender))
    let (kind, count) = writeBody(to: &packet)
    while (packet.count - start) % 4 != 0 { packet.append(0) }
    let words = (packet.count - start) / 4 - 1
    packet[start] = 0x80 | UInt8(count)
    packet[start + 1] = kind
    packet[start + 2] = UInt8(truncatingIfNeeded: words >> 8)
    packet[start + 3] = UInt8(truncatingIfNeeded: words)
  }

  private func writeBody(to packet: inout [UInt8]) -> (kind: UInt8, count: Int) {
    switch content {
    case .report(let info, let blocks):
      if let info {
        packet.append(bigEndian: info.ntpTime)
        for word in [info.timestamp, info.packetCount, info.byteCount] { packet.append(bigEndian: word) }
      }
      for block in blocks.prefix(31) { block.write(to: &packet) }
      return (info == nil ? Kind.receiverReport : Kind.senderReport, min(blocks.count, 31))
    case .sdes(let name):
      let text = name.utf8.prefix(255)
      packet += [1, UInt8(text.count)] + text + [0]
      return (Kind.sdes, 1)
    case .bye:
      return (Kind.bye, 1)
    case .nack(let media, let sequences):
      var entries: [(first: UInt16, mask: UInt16)] = []
      for sequence in sequences {
        if let step = entries.last.map({ sequence &- $0.first }), (1...16).contains(step) {
          entries[entries.count - 1].mask |= 1 << (step - 1)
        } else {
          entries.append((sequence, 0))
        }
      }
      packet.append(bigEndian: media)
      for (first, mask) in entries { packet.append(bigEndian: UInt32(first) << 16 | UInt32(mask)) }
      return (Kind.transportFeedback, 1)
    case .transportFeedback(let feedback):
      feedback.write(to: &packet)
      return (Kind.transportFeedback, 15)
    case .remb(let rate, let sources):
      let exponent = max(0, Int.bitWidth - max(rate, 0).leadingZeroBitCount - 18)
      let word = UInt32(truncatingIfNeeded: sources.count << 24 | exponent << 18 | max(rate, 0) >> exponent)
      for word in [0, Kind.rembIdentifier, word] + sources { packet.append(bigEndian: word) }
      return (Kind.payloadFeedback, 15)
    case .pli(let media):
      packet.append(bigEndian: media)
      return (Kind.payloadFeedback, 1)
    case .fir(let media, let serial):
      for word in [0, media, UInt32(serial) << 24] { packet.append(bigEndian: word) }
      return (Kind.payloadFeedback, 4)
    }
  }
}

extension ReportBlock {
  fileprivate func write(to packet: inout [UInt8]) {
    let loss =
      UInt32(fractionLost) << 24 | UInt32(bitPattern: packetsLost.clamped(to: -0x80_0000...0x7F_FFFF)) & 0xFF_FFFF
    for word in [ssrc, loss, highestSequence, jitter, lastSenderReport, delaySinceSenderReport] {
      packet.append(bigEndian: word)
    }
  }
}
