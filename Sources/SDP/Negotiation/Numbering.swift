/// The payload types, extension ids and mids that a session has used.
///
/// Each means one thing in the whole bundle, for good (RFC 9143 §9.1.1). So a section that this side adds has to go by
/// what the far end numbered earlier.
struct Numbering: Sendable {
  /// The dynamic ones, and then those that RFC 5761 §4 leaves free.
  private static let payloadTypes: [UInt8] = Array(96...127) + Array(35...63)
  /// Longer than any that this side knows.
  private static let maxURILength = 128

  private var formats: [PayloadFormat] = []
  private var extensionURIs: [UInt8: String] = [:]
  private var highestMID = -1

  var unusedMID: String { String(highestMID + 1) }

  mutating func reserve(mid: String) { highestMID = max(highestMID, UInt32(mid).map(Int.init) ?? -1) }

  mutating func remember(_ description: SessionDescription) {
    for section in description.sections {
      if let mid = section.mid { reserve(mid: mid) }
      for format in section.payloadFormats where !isTaken(format.type) { formats.append(format.bare) }
      for (uri, id) in section.headerExtensions where extensionURIs[id] == nil && Transceiver.extensionIDs.contains(id)
      {
        extensionURIs[id] = String(uri.unicodeScalars.prefix(Self.maxURILength))
      }
    }
  }

  /// `wanted` under the session's numbers. A format for which none is left is dropped.
  mutating func number(_ wanted: [PayloadFormat]) -> [PayloadFormat] {
    var numbered: [PayloadFormat] = []
    for format in wanted where !format.isWrapper {
      var known = formats.preferringStatedPacketization.first(where: format.isCompatible).map(format.agreeing)
      known?.feedback = format.feedback
      guard let original = known ?? add(format) else { continue }
      numbered.append(original)
      guard let wrapper = wanted.first(where: { $0.wrappedType == format.type }) else { continue }
      let knownWrapper = formats.first { $0.wrappedType == original.type }?.wrapping(original)
      if let wrapper = knownWrapper ?? add(wrapper.wrapping(original)) { numbered.append(wrapper) }
    }
    return numbered
  }

  mutating func number(_ wanted: [String: UInt8]) -> [String: UInt8] {
    var numbered: [String: UInt8] = [:]
    for (uri, preferred) in wanted.sorted(by: { $0.value < $1.value }) {
      let ids = [preferred] + Transceiver.extensionIDs
      guard let id = ids.first(where: { extensionURIs[$0] == uri }) ?? ids.first(where: { extensionURIs[$0] == nil })
      else { continue }
      extensionURIs[id] = uri
      numbered[uri] = id
    }
    return numbered
  }

  private func isTaken(_ type: UInt8) -> Bool { formats.contains { $0.type == type } }

  private mutating func add(_ format: PayloadFormat) -> PayloadFormat? {
    guard let type = ([format.type] + Self.payloadTypes).first(where: { !isTaken($0) }) else { return nil }
    var format = format
    format.type = type
    formats.append(format)
    return format
  }
}
