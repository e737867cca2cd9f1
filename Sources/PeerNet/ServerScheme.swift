import Basics

/// A kind of server that its URL has to name, as in `janus+wss://`, since a WebSocket's address does not show it.
package enum ServerScheme: String, Sendable, CaseIterable {
  case janus, kurento

  /// Every scheme under which a server is reached by WebSocket.
  package static let webSocketSchemes = ["ws", "wss"] + allCases.flatMap { ["\($0)+ws", "\($0)+wss"] }

  /// Nil if the URL names none.
  package init?(of url: String) {
    let scheme = URLParts(url).scheme
    guard let named = Self.allCases.first(where: { ["\($0)+ws", "\($0)+wss"].contains(scheme) }) else { return nil }
    self = named
  }

  package static func isWebSocket(_ url: String) -> Bool { webSocketSchemes.contains(URLParts(url).scheme) }

  /// The URL without the kind of server, which is the one to connect to.
  package static func transportURL(of url: String) -> String {
    String(url.dropFirst(ServerScheme(of: url).map { "\($0)+".count } ?? 0))
  }
}
