/// H.265 in Annex B form.
enum H265: Bitstream {
  private static let syntax = NALSyntax.h265
  private static let bSlice = 0
  private static let profileBits = 88
  private static let levelBits = 8

  static func isKeyFrame(_ frame: [UInt8]) -> Bool {
    NALSyntax.units(in: frame).contains { syntax.role(of: $0) == .keySlice }
  }

  /// Whether it starts with a B slice (§7.3.6.1). Cameras also use those for frames that are in order.
  static func mayBeReordered(_ frame: [UInt8]) -> Bool {
    guard let slice = NALSyntax.units(in: frame).first(where: { syntax.role(of: $0) == .slice }) else { return false }
    var fields = syntax.fields(of: slice)
    guard fields.read(1) == 1 else { return false }  // first_slice_segment_in_pic_flag
    _ = fields.readGolomb()  // slice_pic_parameter_set_id
    return fields.readGolomb() == bSlice
  }

  static func setup(from keyFrame: [UInt8]) -> [UInt8] { syntax.parameterSets(in: keyFrame) }

  /// An SPS states the profile and level of each temporal layer ahead of its id (§7.3.2.2, §7.3.3).
  static func skipToSequenceSetID(_ fields: inout BitReader) {
    fields.skip(4)  // sps_video_parameter_set_id
    let subLayers = fields.read(3) ?? 0
    fields.skip(1 + profileBits + levelBits)
    guard subLayers > 0 else { return }
    var subLayerBits = 0
    for _ in 0..<subLayers {
      if fields.read(1) == 1 { subLayerBits += profileBits }
      if fields.read(1) == 1 { subLayerBits += levelBits }
    }
    fields.skip(2 * (8 - subLayers) + subLayerBits)
  }
}
