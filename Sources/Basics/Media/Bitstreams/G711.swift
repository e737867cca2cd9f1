/// One byte for each sample, in mono at 8 kHz (RFC 3551 §4.5.14).
protocol G711: Bitstream {
  /// The code for a sample of zero.
  static var zero: UInt8 { get }
}

extension G711 {
  /// 20 ms.
  private static var packetLength: Int { 160 }

  static func isKeyFrame(_ frame: [UInt8]) -> Bool { true }
  static func sampleCount(of frame: [UInt8]) -> Int? { frame.isEmpty ? nil : frame.count }
  static var silence: [UInt8] { [UInt8](repeating: zero, count: packetLength) }

  /// What is left over joins the last packet, so that none is very short.
  static func packets(of frame: [UInt8]) -> [[UInt8]] {
    guard !frame.isEmpty else { return [] }
    let count = max(1, frame.count / packetLength)
    return (0..<count).map { index in
      Array(frame[(index * packetLength)...].prefix(index == count - 1 ? .max : packetLength))
    }
  }
}

enum PCMU: G711 {
  static let zero: UInt8 = 0xFF
}

enum PCMA: G711 {
  static let zero: UInt8 = 0xD5
}
