/// The Annex B byte stream of H.264.
package enum H264 {
  package static let startCode: [UInt8] = [0, 0, 0, 1]
  package static let idrSlice: UInt8 = 5
  package static let sei: UInt8 = 6
  package static let sequenceParameters: UInt8 = 7
  package static let pictureParameters: UInt8 = 8
  package static let delimiter: UInt8 = 9

  /// The NAL units, without their start codes.
  package static func units(in stream: [UInt8]) -> [ArraySlice<UInt8>] {
    var units: [ArraySlice<UInt8>] = []
    var start: Int?
    func closeUnit(at limit: Int) {
      guard let start, start < limit, let last = stream[start..<limit].lastIndex(where: { $0 != 0 }) else { return }
      units.append(stream[start...last])
    }
    var index = 2
    while index < stream.count {
      if stream[index] == 1, stream[index - 1] == 0, stream[index - 2] == 0 {
        closeUnit(at: index - 2)
        start = index + 1
      }
      index += stream[index] == 0 ? 1 : 3
    }
    closeUnit(at: stream.count)
    return units
  }

  package static func type(of unit: ArraySlice<UInt8>) -> UInt8 { (unit.first ?? 0) & 0x1F }

  /// Whether the unit is an SEI whose first message is a recovery point (H.264 §D.2.8).
  package static func announcesRecoveryPoint(_ unit: ArraySlice<UInt8>) -> Bool {
    type(of: unit) == sei && unit.dropFirst().first == 6
  }

  /// Slices, SEI and parameter sets. Delimiters and filler mean nothing in RTP.
  package static func isWorthSending(_ unit: ArraySlice<UInt8>) -> Bool { (1...8).contains(type(of: unit)) }
}
