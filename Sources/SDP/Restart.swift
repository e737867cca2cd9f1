/// An ICE restart (RFC 8839 §4.4.1.1): a new exchange that changes the transport's credentials and nothing else.
extension SessionDescription {
  /// This side's last description, offer or answer, as a new offer.
  package func restarting(with credentials: ICECredentials, version: Int) -> SessionDescription {
    var offer = replacing([
      "ice-ufrag": credentials.usernameFragment, "ice-pwd": credentials.password, "setup": "actpass",
    ])
    for index in offer.lines.all.indices where offer.lines.all[index].type == "o" {
      offer.lines.all[index].value = offer.lines.all[index].value.words.enumerated().map {
        $0 == 2 ? String(version) : $1
      }.joined(separator: " ")
    }
    return offer
  }

  /// The DTLS association lives on, so an answer has to keep its roles.
  package func keepingRole(isClient: Bool) -> SessionDescription {
    replacing(["setup": isClient ? "active" : "passive"])
  }

  package func remoteTransport() throws(SDPError) -> RemoteTransport {
    try RemoteTransport(self, sections: sections.filter { !$0.isRejected })
  }

  private func replacing(_ attributes: [String: String]) -> SessionDescription {
    var changed = self
    for section in sections.indices {
      for (index, line) in sections[section].lines.all.enumerated() where line.type == "a" {
        let name = String(line.value.prefix { $0 != ":" })
        if let value = attributes[name] { changed.sections[section].lines.all[index].value = "\(name):\(value)" }
      }
    }
    return changed
  }
}
