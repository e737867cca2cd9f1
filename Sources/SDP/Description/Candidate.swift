/// An ICE candidate attribute (RFC 8839 §5.1).
package struct Candidate: Sendable, Hashable, CustomStringConvertible {
  package enum Kind: String, Sendable {
    case host, srflx, prflx, relay
  }

  package var foundation: String
  package var component: Int
  /// In lower case.
  package var transport: String
  package var priority: UInt32
  /// An IP address, or a name such as `….local`.
  package var address: String
  package var port: UInt16
  package var kind: Kind
  /// What follows the type, such as `raddr` and `tcptype`.
  package var extensions: [String]

  /// A host candidate of the first component.
  package init(
    foundation: String, transport: String, priority: UInt32, address: String, port: UInt16, extensions: [String]
  ) {
    self.foundation = foundation
    self.transport = transport
    self.priority = priority
    self.address = address
    self.port = port
    self.extensions = extensions
    component = 1
    kind = .host
  }

  /// Reads `candidate:…`, with or without a leading `a=`, or the attribute's bare value.
  package init(parsing text: String) throws(SDPError) {
    var value = text.drop(while: \.isWhitespace)
    for prefix in ["a=", "candidate:"] where value.hasPrefix(prefix) { value = value.dropFirst(prefix.count) }
    let words = text.utf8.count <= 1024 ? value.split(whereSeparator: \.isWhitespace).map(String.init) : []
    guard words.count >= 8, words[0].utf8.count <= 32, let component = UInt8(words[1]), let priority = UInt32(words[3]),
      let port = UInt16(words[5]), words[6].lowercased() == "typ", let kind = Kind(rawValue: words[7].lowercased())
    else { throw .malformedCandidate(text) }
    foundation = words[0]
    self.component = Int(component)
    transport = words[2].lowercased()
    self.priority = priority
    address = words[4]
    self.port = port
    self.kind = kind
    extensions = Array(words[8...])
  }

  package var description: String {
    let fields = [foundation, "\(component)", transport, "\(priority)", address, "\(port)", "typ", kind.rawValue]
    return "candidate:" + (fields + extensions).joined(separator: " ")
  }
}
