package struct ICECredentials: Sendable, Equatable {
  package var usernameFragment: String
  package var password: String

  package init(usernameFragment: String, password: String) {
    self.usernameFragment = usernameFragment
    self.password = password
  }
}

/// The other side's half of the one transport that all accepted sections share.
package struct RemoteTransport: Sendable {
  package var credentials: ICECredentials
  package var fingerprints: [Fingerprint]
  package var candidates: [Candidate]
  var setup: String?

  /// `sections` are the accepted ones, with the bundle's own first.
  init(_ description: SessionDescription, sections: [MediaSection]) throws(SDPError) {
    func values(_ name: String) -> [String] {
      sections.lazy.map { description.values(of: name, for: $0) }.first { !$0.isEmpty } ?? []
    }
    func credential(_ name: String) throws(SDPError) -> String {
      guard let value = values(name).first else { throw .missingAttribute(name) }
      guard (1...256).contains(value.utf8.count), value.utf8.allSatisfy({ (0x21...0x7E).contains($0) }) else {
        throw .invalidAttribute(name: name)
      }
      return value
    }
    credentials = ICECredentials(usernameFragment: try credential("ice-ufrag"), password: try credential("ice-pwd"))
    guard !values("fingerprint").isEmpty else { throw .missingAttribute("fingerprint") }
    fingerprints = Fingerprint.strongest(of: values("fingerprint"))
    guard !fingerprints.isEmpty else { throw .invalidAttribute(name: "fingerprint") }
    let media = sections.filter { $0.media != DataSection.media }
    guard media.isEmpty || media.contains(where: { $0.lines.has("rtcp-mux") }) else {
      throw .missingAttribute("rtcp-mux")
    }
    let listed = sections.lazy.map { $0.lines.values(of: "candidate") }.first { !$0.isEmpty } ?? []
    candidates = listed.compactMap { try? Candidate(parsing: $0) }
    setup = values("setup").first?.lowercased()
    if let setup, !["active", "passive", "actpass"].contains(setup) { throw .invalidAttribute(name: "setup") }
  }
}
