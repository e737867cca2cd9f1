import Basics
import PeerNet

/// Where the console connects.
package enum Endpoint: Sendable, Equatable, CustomStringConvertible {
  case socket(path: String)
  case webSocket(WebURL)
  /// With one message on each line.
  case tcp(host: String, port: UInt16)
  /// Each message is posted. The text may have a login.
  case http(String)

  /// A `ws(s)`, `kurento+ws(s)`, `http(s)` or `tcp` URL, or a socket's path, which has a slash or starts with `unix:`.
  package init(_ text: String) throws(NetworkError) {
    if text.hasPrefix("unix:") {
      self = .socket(path: String(text.dropFirst(5).trimmingPrefix("//")))
    } else if !text.contains(":"), text.contains("/") || text.hasSuffix(".sock") {
      self = .socket(path: text)
    } else if text.lowercased().hasPrefix("tcp://") {
      let address = text.dropFirst("tcp://".count).prefix { $0 != "/" }
      guard let colon = address.lastIndex(of: ":"), let port = UInt16(address[colon...].dropFirst()) else {
        throw .malformedURL(withoutSecrets(text), example: "tcp://example.org:4000")
      }
      self = .tcp(host: String(address[..<colon]), port: port)
    } else if let url = WebURL(text), url.scheme.hasPrefix("http") {
      let upgraded = Endpoint.webSocket(try WebURL(webSocket: text, orHTTP: true))
      self = upgraded.usualDescription == nil ? .http(text) : upgraded
    } else {
      self = .webSocket(
        try WebURL(webSocket: ServerScheme(of: text) == .kurento ? ServerScheme.transportURL(of: text) : text))
    }
  }

  /// Without secrets, and such that `init` reads it in any folder.
  package var description: String {
    switch self {
    case .socket(let path): "unix:" + LocalFile.absolute(path)
    case .webSocket(let url): url.description
    case .tcp(let host, let port): "tcp://\(host):\(port)"
    case .http(let text): WebURL(text)?.description ?? ""
    }
  }

  var isSocket: Bool { if case .socket = self { true } else { false } }

  /// The built-in description that the URL's path suggests.
  var usualDescription: String? {
    guard case .webSocket(let url) = self else { return nil }
    let segments = url.path.split(separator: "/")
    if segments.contains("kurento-tree") { return "tree" }
    return ["room", "kurento"].first { segments.last == $0[...] }
  }
}
