import Basics

/// Brings a frame from any container or encoder into the form that `EncodedFrame` has.
///
/// For H.264 and H.265 that is Annex B, with the parameter sets in every key frame. Other codecs have only one form.
package struct VideoNormalizer {
  package struct Frame {
    package var data: [UInt8]
    package var isKeyFrame: Bool
    /// Only H.264's are reported. In H.265 they do not show that frames are out of order.
    package var hasBSlices = false
  }

  private static let maxParameterSetBytes = 4096
  private static let parameterSetIDs = 256

  private let codec: MediaCodec
  /// The size of the length before each unit, in MP4 and Matroska. Nil for start codes.
  private var lengthSize: Int?
  /// By rank and id, so that they sort in the order that a decoder needs.
  private var parameterSets: [Int: [UInt8]] = [:]

  /// `setup` is the track's extra data: an `avcC` or `hvcC` record, Annex B units, or nothing.
  package init(_ codec: MediaCodec, setup: [UInt8]) {
    self.codec = codec
    guard let syntax = codec.nalSyntax else { return }
    let record = ConfigurationRecord(setup, in: syntax)
    lengthSize = record?.lengthSize
    for unit in record?.units ?? NALSyntax.units(in: setup) { remember(unit, in: syntax) }
  }

  var isLengthPrefixed: Bool { lengthSize != nil }

  /// Nil for a packet that holds no frame.
  package mutating func normalize(_ packet: [UInt8]) -> Frame? {
    guard let syntax = codec.nalSyntax else {
      return packet.isEmpty ? nil : Frame(data: packet, isKeyFrame: codec.bitstream.isKeyFrame(packet))
    }
    var frame = Frame(data: [], isKeyFrame: false)
    frame.data.reserveCapacity(packet.count + NALSyntax.startCode.count)
    var hasSlices = false
    var hasParameterSets = false
    for unit in units(in: packet) {
      let role = syntax.role(of: unit)
      if case .parameterSet = role {
        remember(unit, in: syntax)
        hasParameterSets = true
      } else if role.isWorthSending {
        if role.isSlice { hasSlices = true }
        if role == .keySlice { frame.isKeyFrame = true }
        if syntax == .h264, H264.isBSlice(unit) { frame.hasBSlices = true }
        frame.data += NALSyntax.startCode
        frame.data += unit
      }
    }
    if frame.isKeyFrame {
      frame.data.insert(contentsOf: parameterSets(fromRank: 0), at: 0)
    } else if hasParameterSets {
      // Only the PPS, since an SPS here would pass for the start of a key frame.
      frame.data.insert(contentsOf: parameterSets(fromRank: syntax.parameterSetKinds - 1), at: 0)
    }
    return hasSlices ? frame : nil
  }

  private func parameterSets(fromRank rank: Int) -> [UInt8] {
    parameterSets.filter { $0.key >= rank * Self.parameterSetIDs }.sorted { $0.key < $1.key }
      .flatMap { NALSyntax.startCode + $0.value }
  }

  private func units(in packet: [UInt8]) -> [ArraySlice<UInt8>] {
    guard let lengthSize else { return NALSyntax.units(in: packet) }
    var rest = packet[...]
    var units: [ArraySlice<UInt8>] = []
    while let unit = rest.takeUnit(lengthSize: lengthSize) { units.append(unit) }
    return units
  }

  private mutating func remember(_ unit: ArraySlice<UInt8>, in syntax: NALSyntax) {
    guard case .parameterSet(let rank) = syntax.role(of: unit), unit.count <= Self.maxParameterSetBytes,
      let id = syntax.parameterSetID(of: unit), id < Self.parameterSetIDs
    else { return }
    parameterSets[rank * Self.parameterSetIDs + id] = Array(unit)
  }
}

/// An `avcC` or `hvcC` record (ISO/IEC 14496-15).
private struct ConfigurationRecord {
  let lengthSize: Int
  private(set) var units: [ArraySlice<UInt8>] = []

  init?(_ bytes: [UInt8], in syntax: NALSyntax) {
    let lengthSizeOffset = syntax == .h264 ? 4 : 21
    guard bytes.count > lengthSizeOffset + 1, bytes[0] == 1 else { return nil }
    lengthSize = Int(bytes[lengthSizeOffset] & 3) + 1
    var rest = bytes[(lengthSizeOffset + 1)...]
    switch syntax {
    case .h264:
      takeUnits(count: rest.takeNumber(size: 1) & 0x1F, from: &rest)
      takeUnits(count: rest.takeNumber(size: 1), from: &rest)
    case .h265:
      for _ in 0..<rest.takeNumber(size: 1) {
        rest = rest.dropFirst()  // The type, which each unit repeats.
        takeUnits(count: rest.takeNumber(size: 2), from: &rest)
      }
    }
  }

  private mutating func takeUnits(count: Int, from rest: inout ArraySlice<UInt8>) {
    for _ in 0..<count {
      guard let unit = rest.takeUnit(lengthSize: 2) else { return }
      units.append(unit)
    }
  }
}

extension ArraySlice<UInt8> {
  /// Big-endian, from as many of the bytes as there are.
  fileprivate mutating func takeNumber(size: Int) -> Int {
    defer { self = dropFirst(size) }
    return prefix(size).reduce(0) { $0 << 8 | Int($1) }
  }

  fileprivate mutating func takeUnit(lengthSize: Int) -> ArraySlice<UInt8>? {
    var rest = self
    let length = rest.takeNumber(size: lengthSize)
    guard count >= lengthSize + length else { return nil }
    self = rest.dropFirst(length)
    return rest.prefix(length)
  }
}
