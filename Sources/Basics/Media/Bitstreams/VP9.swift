/// The uncompressed header of VP9 (its bitstream specification, §6.2).
package enum VP9: Bitstream {
  private static let frameMarker = 2
  private static let syncCode = 0x498342
  private static let rgbColorSpace = 7

  package static func isKeyFrame(_ frame: [UInt8]) -> Bool { size(ofKeyFrame: frame) != nil }

  /// Whether a frame with this first byte is a key frame: show_existing_frame and frame_type are both 0.
  package static func startsKeyFrame(_ first: UInt8) -> Bool {
    let isProfile3 = first & 0x30 == 0x30
    return first >> 6 == frameMarker && first & (isProfile3 ? 0x06 : 0x0C) == 0
  }

  /// Of a superframe, it is the size of the first layer.
  package static func size(ofKeyFrame frame: [UInt8]) -> VideoSize? {
    var bits = BitReader(frame[...])
    bits.skip(2)
    guard frame.first.map(startsKeyFrame) == true, let low = bits.read(1), let high = bits.read(1) else { return nil }
    let profile = high << 1 | low
    bits.skip(profile == 3 ? 5 : 4)
    guard bits.read(24) == syncCode else { return nil }
    if profile >= 2 { bits.skip(1) }  // ten_or_twelve_bit
    let statesSubsampling = profile & 1 == 1
    if bits.read(3) == rgbColorSpace {
      bits.skip(statesSubsampling ? 1 : 0)
    } else {
      bits.skip(statesSubsampling ? 4 : 1)
    }
    guard let width = bits.read(16), let height = bits.read(16) else { return nil }
    return VideoSize(width: width + 1, height: height + 1)
  }
}
