/// RFC 6716.
package enum Opus: Bitstream {
  /// What fits in one datagram. RTP cannot split an Opus packet.
  package static let maxPacket = 1150
  package static let silence: [UInt8] = [0xFC, 0xFF, 0xFE]
  /// 120 ms.
  private static let maxSampleCount = 5760

  package static func isKeyFrame(_ frame: [UInt8]) -> Bool { true }

  /// The identification header of stereo at 48 kHz, with nothing to skip (RFC 7845 §5.1).
  package static func setup(from keyFrame: [UInt8]) -> [UInt8] {
    Array("OpusHead".utf8) + [1, 2, 0, 0, 0x80, 0xBB, 0, 0, 0, 0, 0]
  }

  package static func packets(of frame: [UInt8]) -> [[UInt8]] {
    frame.count <= maxPacket && sampleCount(of: frame) != nil ? [frame] : []
  }

  /// The samples per channel in a packet at 48 kHz, from its table of contents (§3.1).
  package static func sampleCount(of packet: [UInt8]) -> Int? {
    guard let contents = packet.first else { return nil }
    let configuration = Int(contents >> 3)
    let frameLength =
      switch configuration {
      case ..<12: [480, 960, 1920, 2880][configuration & 3]
      case ..<16: 480 << (configuration & 1)
      default: 120 << (configuration & 3)
      }
    let frameCount =
      switch contents & 3 {
      case 0: 1
      case 3: Int((packet.span.byte(at: 1) ?? 0) & 0x3F)
      default: 2
      }
    let length = frameCount * frameLength
    return (1...maxSampleCount).contains(length) ? length : nil
  }
}
