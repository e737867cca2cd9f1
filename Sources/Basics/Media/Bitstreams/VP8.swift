/// RFC 6386 §9.1.
package enum VP8: Bitstream {
  private static let startCode: UInt16 = 0x9D01

  package static func isKeyFrame(_ frame: [UInt8]) -> Bool {
    frame.first.map { $0 & 1 == 0 } == true && frame.span.bigEndian(UInt16.self, at: 3) == startCode
  }

  package static func size(ofKeyFrame frame: [UInt8]) -> VideoSize? {
    guard isKeyFrame(frame), let width = frame.span.bigEndian(UInt16.self, at: 6),
      let height = frame.span.bigEndian(UInt16.self, at: 8)
    else { return nil }
    return VideoSize(width: Int(width.byteSwapped & 0x3FFF), height: Int(height.byteSwapped & 0x3FFF))
  }
}
