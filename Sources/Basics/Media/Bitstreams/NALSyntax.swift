import Glibc

/// How H.264 and H.265 mark their NAL units. In all else that peerd reads, the two are alike.
package enum NALSyntax: Sendable {
  case h264, h265

  package enum Role: Equatable {
    /// Of a frame at which a decoder can start.
    case keySlice
    case slice
    /// `rank` is its place in the order that a decoder needs: VPS if there is one, SPS, PPS.
    case parameterSet(rank: Int)
    /// An SEI that comes ahead of the slices.
    case prefix
    case delimiter
    /// An SEI that comes after them.
    case suffix
    case other

    package var isSlice: Bool { self == .keySlice || self == .slice }
    /// Delimiters and filler mean nothing in RTP.
    package var isWorthSending: Bool { self != .delimiter && self != .other }
  }

  package static let startCode: [UInt8] = [0, 0, 0, 1]

  package var headerSize: Int { self == .h264 ? 1 : 2 }
  /// How many kinds of parameter set there are. The last is the PPS.
  package var parameterSetKinds: Int { self == .h264 ? 2 : 3 }
  package var typeMask: UInt8 { self == .h264 ? 0x1F : 0x3F }
  private var typeShift: UInt8 { self == .h264 ? 0 : 1 }

  /// `header` is a unit's first byte.
  package func type(inHeader header: UInt8) -> UInt8 { header >> typeShift & typeMask }

  package func header(_ header: UInt8, withType type: UInt8) -> UInt8 {
    header & ~(typeMask << typeShift) | (type & typeMask) << typeShift
  }

  package func role(of unit: ArraySlice<UInt8>) -> Role {
    unit.count < headerSize ? .other : role(ofType: type(inHeader: unit[unit.startIndex]))
  }

  /// Table 7-1 of each standard.
  package func role(ofType type: UInt8) -> Role {
    switch (self, type) {
    case (.h264, 1...4), (.h265, 0...9): .slice
    case (.h264, 5), (.h265, 16...21): .keySlice
    case (.h264, 7...8): .parameterSet(rank: Int(type) - 7)
    case (.h265, 32...34): .parameterSet(rank: Int(type) - 32)
    case (.h264, 6), (.h265, 39): .prefix
    case (.h264, 9), (.h265, 35): .delimiter
    case (.h265, 40): .suffix
    default: .other
    }
  }

  /// The units of an Annex B byte stream, without their start codes.
  package static func units(in stream: [UInt8]) -> [ArraySlice<UInt8>] {
    var units: [ArraySlice<UInt8>] = []
    var start: Int?
    func closeUnit(at limit: Int) {
      guard let start, start < limit, let last = stream[start..<limit].lastIndex(where: { $0 != 0 }) else { return }
      units.append(stream[start...last])
    }
    var searched = 2
    while let index = stream.indexOfOne(from: searched) {
      if stream[index - 1] == 0, stream[index - 2] == 0 {
        closeUnit(at: index - 2)
        start = index + 1
      }
      searched = index + 1
    }
    closeUnit(at: stream.count)
    return units
  }

  /// The parameter sets of a frame in Annex B form, in that form too.
  func parameterSets(in frame: [UInt8]) -> [UInt8] {
    Self.units(in: frame).flatMap { unit in
      if case .parameterSet = role(of: unit) { Self.startCode + unit } else { [UInt8]() }
    }
  }

  /// The first fields of a unit, without the bytes that keep a start code from appearing in it (H.264 §7.4.1).
  package func fields(of unit: ArraySlice<UInt8>, maxBytes: Int = 12) -> BitReader {
    var bytes: [UInt8] = []
    var zeros = 0
    for byte in unit.dropFirst(headerSize).prefix(maxBytes) {
      if zeros < 2 || byte != 3 { bytes.append(byte) }
      zeros = byte == 0 ? zeros + 1 : 0
    }
    return BitReader(bytes[...])
  }

  /// Nil for any other unit, and for a parameter set that is cut short.
  package func parameterSetID(of unit: ArraySlice<UInt8>) -> Int? {
    guard case .parameterSet(let rank) = role(of: unit) else { return nil }
    var fields = fields(of: unit, maxBytes: 160)
    switch (self, rank) {
    case (.h264, 0): fields.skip(24)  // The profile, constraints and level
    case (.h265, 0): return fields.read(4)
    case (.h265, 1): H265.skipToSequenceSetID(&fields)
    default: break
    }
    return fields.readGolomb()
  }
}

extension [UInt8] {
  /// A start code ends in 1. The C library finds that many times faster than a loop does.
  fileprivate func indexOfOne(from start: Int) -> Int? {
    withUnsafeBytes { bytes in
      guard start < count, let base = bytes.baseAddress else { return nil }
      return memchr(base + start, 1, count - start).map { UnsafeRawPointer($0) - base }
    }
  }
}
