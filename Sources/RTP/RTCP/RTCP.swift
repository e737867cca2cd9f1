import Basics

/// What a receiver says about one source (RFC 3550 §6.4.1).
package struct ReportBlock: Equatable, Sendable {
  package var ssrc: UInt32
  /// In 256ths, since the previous report.
  package var fractionLost: UInt8 = 0
  package var packetsLost: Int32 = 0
  package var highestSequence: UInt32 = 0
  package var jitter: UInt32 = 0
  package var lastSenderReport: UInt32 = 0
  package var delaySinceSenderReport: UInt32 = 0

  package init(ssrc: UInt32) { self.ssrc = ssrc }
}

package struct SenderInfo: Equatable, Sendable {
  /// Seconds since 1900, in 32.32 fixed point.
  package var ntpTime: UInt64
  package var timestamp: UInt32
  package var packetCount: UInt32
  package var byteCount: UInt32

  package init(ntpTime: UInt64, timestamp: UInt32, packetCount: UInt32, byteCount: UInt32) {
    self.ntpTime = ntpTime
    self.timestamp = timestamp
    self.packetCount = packetCount
    self.byteCount = byteCount
  }

  /// The middle 32 bits, by which a report block names this report.
  var shortTime: UInt32 { UInt32(truncatingIfNeeded: ntpTime >> 16) }
}

/// One packet of a compound RTCP packet, and the source that sent it.
package struct RTCPPacket: Equatable, Sendable {
  package enum Content: Equatable, Sendable {
    case report(SenderInfo?, [ReportBlock])
    case sdes(String)
    case bye
    case nack(media: UInt32, sequences: [UInt16])
    case transportFeedback(TransportFeedback)
    /// REMB: the most that the sources should send, in bits per second.
    case remb(Int, sources: [UInt32])
    case pli(media: UInt32)
    case fir(media: UInt32, serial: UInt8)
  }

  enum Kind {
    static let senderReport: UInt8 = 200
    static let receiverReport: UInt8 = 201
    static let sdes: UInt8 = 202
    static let bye: UInt8 = 203
    static let transportFeedback: UInt8 = 205
    static let payloadFeedback: UInt8 = 206
    /// "REMB"
    static let rembIdentifier: UInt32 = 0x5245_4D42
  }

  package var sender: UInt32
  package var content: Content

  package init(sender: UInt32, _ content: Content) {
    self.sender = sender
    self.content = content
  }
}
