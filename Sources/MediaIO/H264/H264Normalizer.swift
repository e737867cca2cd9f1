import Basics

/// Brings H.264 from any container into Annex B form, with the parameter sets before every IDR picture.
package struct H264Normalizer {
  package struct Picture {
    package var data: [UInt8]
    package var isKeyFrame: Bool
    package var hasBSlices: Bool
  }

  private static let maxParameterSet = 4096

  /// The size of the length before each unit, in MP4 and Matroska. Nil for start codes.
  private var lengthSize: Int?
  /// By type and id, so that the sequence sets sort first.
  private var parameterSets: [Int: [UInt8]] = [:]

  /// `setup` is the track's extra data: an `avcC` record, Annex B units, or nothing.
  package init(setup: [UInt8]) {
    guard setup.count >= 7, setup[0] == 1 else {
      for unit in H264.units(in: setup) { remember(unit) }
      return
    }
    lengthSize = Int(setup[4] & 3) + 1
    var rest = setup[5...]
    for mask: UInt8 in [0x1F, 0xFF] {
      for _ in 0..<(rest.popFirst() ?? 0) & mask {
        if let unit = Self.takeUnit(from: &rest, lengthSize: 2) { remember(unit) }
      }
    }
  }

  var isLengthPrefixed: Bool { lengthSize != nil }

  /// Every parameter set seen so far, in Annex B form.
  var setup: [UInt8] { parameterSets.sorted { $0.key < $1.key }.flatMap { H264.startCode + $0.value } }

  /// Nil for a packet with no slice.
  package mutating func normalize(_ packet: [UInt8]) -> Picture? {
    var picture = Picture(data: [], isKeyFrame: false, hasBSlices: false)
    var (hasSlices, hasParameters) = (false, false)
    for unit in units(in: packet) where H264.isWorthSending(unit) {
      let type = H264.type(of: unit)
      if type >= H264.sequenceParameters {
        remember(unit)
        hasParameters = true
        continue
      }
      if type == 1 || type == H264.idrSlice {
        var header = GolombReader(unit.dropFirst())
        _ = header.next()
        hasSlices = true
        picture.isKeyFrame = picture.isKeyFrame || type == H264.idrSlice
        picture.hasBSlices = picture.hasBSlices || header.next().map { $0 % 5 == 1 } == true
      }
      picture.data += H264.startCode
      picture.data += unit
    }
    if picture.isKeyFrame {
      picture.data.insert(contentsOf: setup, at: 0)
    } else if hasParameters {
      // A sequence set here would pass for the start of a key frame.
      let changed = parameterSets.filter { $0.key >> 8 == H264.pictureParameters }.flatMap { H264.startCode + $0.value }
      picture.data.insert(contentsOf: changed, at: 0)
    }
    return hasSlices ? picture : nil
  }

  private func units(in packet: [UInt8]) -> [ArraySlice<UInt8>] {
    guard let lengthSize else { return H264.units(in: packet) }
    var (rest, units) = (packet[...], [ArraySlice<UInt8>]())
    while let unit = Self.takeUnit(from: &rest, lengthSize: lengthSize) { units.append(unit) }
    return units
  }

  private static func takeUnit(from rest: inout ArraySlice<UInt8>, lengthSize: Int) -> ArraySlice<UInt8>? {
    let length = rest.prefix(lengthSize).reduce(0) { $0 << 8 | Int($1) }
    guard rest.count >= lengthSize + length else { return nil }
    defer { rest = rest.dropFirst(lengthSize + length) }
    return rest.dropFirst(lengthSize).prefix(length)
  }

  private mutating func remember(_ unit: ArraySlice<UInt8>) {
    let type = H264.type(of: unit)
    var fields = GolombReader(unit.dropFirst(type == H264.sequenceParameters ? 4 : 1))
    guard type == H264.sequenceParameters || type == H264.pictureParameters, unit.count <= Self.maxParameterSet,
      let id = fields.next(), id < 256
    else { return }
    parameterSets[Int(type) << 8 | id] = Array(unit)
  }
}

/// Reads the Exp-Golomb numbers at the start of a header (H.264 §9.1).
private struct GolombReader {
  private var bits: UInt64
  private var available: Int

  init(_ bytes: ArraySlice<UInt8>) {
    available = 8 * min(bytes.count, 8)
    bits = bytes.prefix(8).reduce(0) { $0 << 8 | UInt64($1) } << (64 - available)
  }

  mutating func next() -> Int? {
    let length = 2 * bits.leadingZeroBitCount + 1
    guard length <= available else { return nil }
    defer { (bits, available) = (bits << length, available - length) }
    return Int(bits >> (64 - length)) - 1
  }
}
