import Basics
import PeerNet

/// The `ice-server` links of a `Link` header (RFC 8288 §3, RFC 9725 §4.6), as `--ice-server` spells them.
package func iceServers(inLink header: String) -> [String] {
  pieces(of: header[...], between: ",").compactMap { link in
    let parts = pieces(of: link, between: ";").map(\.trimmed)
    guard let target = parts.first, target.first == "<", target.last == ">" else { return nil }
    var parameters: [String: String] = [:]
    for part in parts.dropFirst().reversed() {
      let name = part.prefix { $0 != "=" }
      parameters[name.trimmed.lowercased()] = unquoted(part.dropFirst(name.count + 1).trimmed)
    }
    guard parameters["rel"]?.lowercased().split(separator: " ").contains("ice-server") == true else { return nil }
    // Some servers escape the `?` before the transport.
    let uri = percentDecoded(target.dropFirst().dropLast().trimmed)
    let scheme = uri.prefix { $0 != ":" }
    guard scheme.lowercased() != "stun" else { return uri }
    guard let user = parameters["username"], let password = parameters["credential"] else { return nil }
    return "\(scheme):\(user):\(password)@" + uri.dropFirst(scheme.count + 1).drop { $0 == "/" }
  }
}

/// Splits at a separator that is outside quotes and angle brackets.
private func pieces(of text: Substring, between separator: Character) -> [Substring] {
  var closer: Character?
  var isEscaped = false
  return text.split { character in
    if isEscaped {
      isEscaped = false
    } else if let awaited = closer {
      closer = character == awaited ? nil : awaited
      isEscaped = awaited == "\"" && character == "\\"
    } else {
      closer = character == "\"" ? "\"" : character == "<" ? ">" : nil
      return character == separator
    }
    return false
  }
}

private func unquoted(_ value: String) -> String {
  guard value.count >= 2, value.first == "\"", value.last == "\"" else { return value }
  var isEscaped = false
  return value.dropFirst().dropLast().filter { character in
    isEscaped = !isEscaped && character == "\\"
    return !isEscaped
  }.reduce(into: "") { $0.append($1) }
}
