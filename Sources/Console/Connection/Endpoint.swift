import Basics
import PeerNet

/// Where the console connects.
package enum Endpoint: Sendable, Equatable, CustomStringConvertible {
  case socket(path: String)
  case webSocket(WebURL)

  /// A `ws` or `wss` URL, with or without `kurento+`, or a socket's path, which has a slash or starts with `unix:`.
  package init(_ text: String) throws(NetworkError) {
    if text.hasPrefix("unix:") {
      self = .socket(path: String(text.dropFirst(5).trimmingPrefix("//")))
    } else if !text.contains(":"), text.contains("/") || text.hasSuffix(".sock") {
      self = .socket(path: text)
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
