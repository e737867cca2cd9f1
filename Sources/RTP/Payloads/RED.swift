import Basics

/// Redundant audio (RFC 2198): a packet carries copies of the ones just before it.
enum RED {
  struct Block: Equatable {
    let payloadType: UInt8
    /// How much older than the packet it is.
    let timestampOffset: UInt32
    let range: Range<Int>
  }

  static let maxTimestampOffset: UInt32 = 1 << 14 - 1
  static let maxBlockLength = 1 << 10 - 1
  static let blockHeaderSize = 4
  fileprivate static let followsBit: UInt32 = 1 << 31
  /// libwebrtc reads no more.
  private static let maxBlocks = 32

  /// Oldest first, and the packet's own audio last. Nil if the lengths do not fit.
  static func blocks(in payload: Span<UInt8>) -> [Block]? {
    var headers: [UInt32] = []
    while let header = payload.bigEndian(UInt32.self, at: blockHeaderSize * headers.count), header & followsBit != 0 {
      guard headers.count < maxBlocks else { return nil }
      headers.append(header)
    }
    guard let ownType = payload.byte(at: blockHeaderSize * headers.count), ownType < 0x80 else { return nil }
    var start = blockHeaderSize * headers.count + 1
    let copies = headers.map { header in
      let range = start..<start + Int(header) & maxBlockLength
      start = range.upperBound
      return Block(
        payloadType: UInt8(header >> 24 & 0x7F), timestampOffset: header >> 10 & maxTimestampOffset, range: range)
    }
    guard start <= payload.count else { return nil }
    return copies + [Block(payloadType: ownType, timestampOffset: 0, range: start..<payload.count)]
  }
}

/// Adds as many copies to a stream's packets as its path's loss calls for.
struct REDEncoder {
  private struct Sent {
    let header: RTPHeader
    let payload: ArraySlice<UInt8>
  }

  /// The loss from which each further copy is sent. Each leaves under 0.7% of the packets missing, up to 28% loss.
  private static let lossSteps = [0.02, 0.07, 0.14]
  /// Each copy needs this much of the path, in bits per second, so that copies never take over half of it.
  private static let ratePerCopy = 150_000
  /// Loss comes and goes, and protection that follows it closely is always late.
  private static let holdTime = Duration.seconds(10)

  private(set) var copies = 0
  private var lastNeeded = Instant.zero
  private var recent: [Sent] = []

  mutating func adapt(toLoss loss: Double, limit: Int?, at now: Instant) {
    let needed = Self.lossSteps.count { loss >= $0 }
    if needed >= copies || now - lastNeeded > Self.holdTime {
      copies = needed
      lastNeeded = now
    }
    copies = min(copies, (limit ?? .max) / Self.ratePerCopy)
    if copies == 0 { recent = [] }
  }

  /// Appends the RED payload for a packet whose own header is `header`.
  mutating func write(_ payload: ArraySlice<UInt8>, of header: RTPHeader, to packet: inout [UInt8]) {
    // A receiver takes the copies for the sequence numbers just before the packet's.
    if recent.last?.header.sequence != header.sequence &- 1 { recent = [] }
    while !recent.isEmpty, !canCopyAll(beside: payload, of: header) { recent.removeFirst() }
    for copy in recent {
      let offset = header.timestamp &- copy.header.timestamp
      let type = UInt32(copy.header.payloadType)
      packet.append(bigEndian: RED.followsBit | type << 24 | offset << 10 | UInt32(copy.payload.count))
    }
    packet.append(header.payloadType)
    for copy in recent { packet += copy.payload }
    packet += payload
    recent.append(Sent(header: header, payload: payload))
  }

  private func canCopyAll(beside payload: ArraySlice<UInt8>, of header: RTPHeader) -> Bool {
    let size = recent.reduce(payload.count + 1) { $0 + RED.blockHeaderSize + $1.payload.count }
    return recent.count <= copies && size <= Packetizer.maxPayload
      && recent.allSatisfy {
        $0.payload.count <= RED.maxBlockLength && header.timestamp &- $0.header.timestamp <= RED.maxTimestampOffset
      }
  }
}
