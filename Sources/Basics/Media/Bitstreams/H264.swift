/// H.264 in Annex B form.
package enum H264: Bitstream {
  package static let sequenceParameters: UInt8 = 7
  private static let syntax = NALSyntax.h264
  private static let nonIDRSlice: UInt8 = 1
  private static let recoveryPointMessage: UInt8 = 6

  package static func isKeyFrame(_ frame: [UInt8]) -> Bool {
    NALSyntax.units(in: frame).contains { syntax.role(of: $0) == .keySlice }
  }

  package static func mayBeReordered(_ frame: [UInt8]) -> Bool {
    NALSyntax.units(in: frame).contains(where: isBSlice)
  }

  package static func setup(from keyFrame: [UInt8]) -> [UInt8] { syntax.parameterSets(in: keyFrame) }

  package static func type(of unit: ArraySlice<UInt8>) -> UInt8 { syntax.type(inHeader: unit.first ?? 0) }

  /// A slice header opens with first_mb_in_slice and slice_type (§7.3.3).
  package static func isBSlice(_ unit: ArraySlice<UInt8>) -> Bool {
    guard type(of: unit) == nonIDRSlice else { return false }
    var fields = syntax.fields(of: unit)
    _ = fields.readGolomb()
    return fields.readGolomb().map { $0 % 5 == 1 } == true
  }

  /// Whether the unit is an SEI whose first message is a recovery point (§D.2.8).
  package static func announcesRecoveryPoint(_ unit: ArraySlice<UInt8>) -> Bool {
    syntax.role(of: unit) == .prefix && unit.dropFirst().first == recoveryPointMessage
  }
}
