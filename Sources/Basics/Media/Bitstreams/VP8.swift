/// RFC 6386 §9.1.
package enum VP8: Bitstream {
  package static func isKeyFrame(_ frame: [UInt8]) -> Bool { isKeyFrame(frame.span) }
  package static func size(ofKeyFrame frame: [UInt8]) -> VideoSize? { size(of: frame.span) }

  package static func isKeyFrame(_ frame: Span<UInt8>) -> Bool {
    frame.byte(at: 0).map { $0 & 1 == 0 } == true && frame.bigEndian(UInt16.self, at: 3) == 0x9D01
  }

  package static func size(of frame: Span<UInt8>) -> VideoSize? {
    guard isKeyFrame(frame), let width = frame.bigEndian(UInt16.self, at: 6),
      let height = frame.bigEndian(UInt16.self, at: 8)
    else { return nil }
    return VideoSize(width: Int(width.byteSwapped & 0x3FFF), height: Int(height.byteSwapped & 0x3FFF))
  }
}
