/// The ICE half of a description, which WHIP and WHEP exchange by PATCH (RFC 8840 §9).
package struct ICEFragment: Sendable, Equatable, CustomStringConvertible {
  package static let mediaType = "application/trickle-ice-sdpfrag"
  private static let maxCandidates = 128

  package private(set) var user: String?
  package private(set) var password: String?
  /// Each starts with `candidate:`.
  package var candidates: [String] = []
  /// Whether no more candidates will come.
  package var isComplete = false
  /// What comes before the credentials: the session's ICE attributes, and the section that carries the bundle.
  private var head = SDPLines()

  /// Reads a fragment or a whole description. What cannot be read is left out.
  package init(reading text: String) {
    guard let description = SessionDescription(skippingBadLinesOf: text) else { return }
    let section = description.transportIndex.map { description.sections[$0] }
    func value(of name: String) -> String? {
      section?.lines.values(of: name).first ?? description.lines.values(of: name).first
    }
    user = value(of: "ice-ufrag")
    password = value(of: "ice-pwd")

    let everywhere = SDPLines(all: description.lines.all + description.sections.flatMap(\.lines.all))
    candidates = everywhere.values(of: "candidate").prefix(Self.maxCandidates).map { "candidate:" + $0 }
    isComplete = everywhere.has("end-of-candidates")

    if let options = value(of: "ice-options") { head.add("ice-options:" + options) }
    if description.isLite { head.add("ice-lite") }
    for mids in description.bundles { head.add((["group:BUNDLE"] + mids).joined(separator: " ")) }
    if let section { head.all.append(section.mediaLine) }
    if let mid = section?.mid { head.add("mid:" + mid) }
  }

  package var description: String {
    var lines = head
    if let user { lines.add("ice-ufrag:" + user) }
    if let password { lines.add("ice-pwd:" + password) }
    return SessionDescription(lines: SDPLines(all: lines.all + candidateLines), sections: []).description
  }

  /// Whether this has credentials of its own, and so restarts the ICE session that `earlier` describes.
  package func restarts(_ earlier: ICEFragment) -> Bool {
    user != nil && password != nil && (user != earlier.user || password != earlier.password)
  }

  /// The description with this fragment's credentials and candidates in place of its own.
  package func applied(to text: String) -> String {
    guard var description = SessionDescription(skippingBadLinesOf: text) else { return text }
    description.lines = replacingICE(in: description.lines)
    for index in description.sections.indices {
      description.sections[index].lines = replacingICE(in: description.sections[index].lines)
    }
    if let index = description.transportIndex {
      description.sections[index].lines.all += candidateLines
    } else {
      description.lines.all += candidateLines
    }
    return description.description
  }

  private var candidateLines: [SDPLine] {
    (candidates + (isComplete ? ["end-of-candidates"] : [])).map { SDPLine("a", $0) }
  }

  private func replacingICE(in lines: SDPLines) -> SDPLines {
    let replaced = lines.all.compactMap { line -> SDPLine? in
      let alone = SDPLines(all: [line])
      if alone.has("candidate") || alone.has("end-of-candidates") { return nil }
      if let user, alone.has("ice-ufrag") { return SDPLine("a", "ice-ufrag:" + user) }
      if let password, alone.has("ice-pwd") { return SDPLine("a", "ice-pwd:" + password) }
      return line
    }
    return SDPLines(all: replaced)
  }
}

extension SessionDescription {
  /// A fragment has no version line, and clients that follow WHIP's drafts send an `m=` line with no port.
  fileprivate init?(skippingBadLinesOf text: String) {
    let lines = text.utf8.split { $0 == 0x0A || $0 == 0x0D }
      .compactMap { SDPLine(String(decoding: $0.drop { $0 == 0x20 || $0 == 0x09 }, as: UTF8.self)) }
      .filter { $0.type != "v" && ($0.type != "m" || MediaSection($0.value) != nil) }
    try? self.init(
      parsing: SessionDescription(lines: SDPLines(all: [SDPLine("v", "0")] + lines), sections: []).description)
  }

  /// The first section in use stands for the bundle.
  fileprivate var transportIndex: Int? { sections.firstIndex { $0.port != 0 } ?? sections.indices.first }
}
