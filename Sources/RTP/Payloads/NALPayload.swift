import Basics

/// The NAL units that a payload holds, whole or in part.
struct NALContents {
  /// The slice with which a frame begins.
  enum FirstSlice {
    case key, intra, predicted
  }

  /// An SEI, a parameter set or a delimiter.
  var hasPreamble = false
  var hasSlice = false
  var firstSlice: FirstSlice?
  var continuesUnit = false
  var leavesUnitOpen = false

  init(of payload: Span<UInt8>, in syntax: NALSyntax) {
    let headerSize = syntax.headerSize
    guard payload.count >= headerSize else { return }
    switch syntax.type(inHeader: payload[0]) {
    case syntax.aggregateType:
      for unit in syntax.aggregatedUnits(in: payload) ?? [] {
        let next = unit.count > headerSize ? payload[unit.lowerBound + headerSize] : nil
        add(type: syntax.type(inHeader: payload[unit.lowerBound]), next: next, in: syntax)
      }
    case syntax.fragmentType:
      guard let flags = payload.byte(at: headerSize) else { return }
      continuesUnit = flags & NALSyntax.firstFragment == 0
      leavesUnitOpen = flags & NALSyntax.lastFragment == 0
      add(type: flags & syntax.typeMask, next: continuesUnit ? nil : payload.byte(at: headerSize + 1), in: syntax)
    case let type:
      add(type: type, next: payload.byte(at: headerSize), in: syntax)
    }
  }

  /// `next` is the byte after the unit's header, if the payload has it.
  private mutating func add(type: UInt8, next: UInt8?, in syntax: NALSyntax) {
    let role = syntax.role(ofType: type)
    switch role {
    case .prefix, .parameterSet, .delimiter: hasPreamble = true
    case .slice, .keySlice: hasSlice = true
    case .suffix, .other: break
    }
    // In both codecs, the first bit of a frame's first slice is set. H.264's slice_type follows, where the I types are
    // `011` and `0001000` (§7.3.3).
    guard role.isSlice, firstSlice == nil, let next, next & 0x80 != 0 else { return }
    let isIntra = syntax == .h264 && (next >> 4 == 0b1011 || next == 0b1000_1000)
    firstSlice = role == .keySlice ? .key : isIntra ? .intra : .predicted
  }
}

extension NALSyntax {
  static let firstFragment: UInt8 = 0x80
  static let lastFragment: UInt8 = 0x40

  /// STAP-A, or an aggregation packet.
  var aggregateType: UInt8 { self == .h264 ? 24 : 48 }
  /// FU-A, or a fragmentation unit.
  var fragmentType: UInt8 { self == .h264 ? 28 : 49 }
  private var unitTypes: Range<UInt8> { (self == .h264 ? 1 : 0)..<aggregateType }

  /// Appends the payload's units in Annex B form. Returns false for a payload that is malformed.
  func depacketize(_ payload: Span<UInt8>, into frame: inout [UInt8]) -> Bool {
    guard payload.count >= headerSize else { return false }
    switch type(inHeader: payload[0]) {
    case unitTypes:
      frame += Self.startCode
      frame.append(copying: payload)
    case aggregateType:
      guard let units = aggregatedUnits(in: payload) else { return false }
      for unit in units {
        frame += Self.startCode
        frame.append(copying: payload.extracting(unit))
      }
    case fragmentType:
      guard let flags = payload.byte(at: headerSize) else { return false }
      if flags & Self.firstFragment != 0 {
        frame += Self.startCode
        frame.append(header(payload[0], withType: flags))
        frame.append(copying: payload.extracting(1..<headerSize))
      }
      frame.append(copying: payload.extracting(droppingFirst: headerSize + 1))
    default:
      return false
    }
    return true
  }

  fileprivate func aggregatedUnits(in payload: Span<UInt8>) -> [Range<Int>]? {
    var units: [Range<Int>] = []
    var offset = headerSize
    while let length = payload.bigEndian(UInt16.self, at: offset).map(Int.init) {
      guard offset + 2 + length <= payload.count else { return nil }
      if length > 0 { units.append(offset + 2..<offset + 2 + length) }
      offset += 2 + length
    }
    return units
  }
}
