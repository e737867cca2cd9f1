import Basics
import CMedia
import PeerRuntime

/// Text that is not well escaped stays as it is.
package func percentDecoded(_ text: String) -> String { takeString(g_uri_unescape_string(text, nil)) ?? text }

/// A host and a port.
package struct HostAndPort: Sendable, Equatable, CustomStringConvertible {
  package var host: String
  package var port: UInt16

  package init(host: String, port: UInt16) {
    self.host = host
    self.port = port
  }

  /// Reads `HOST:PORT` or `[IPV6]:PORT`. A bare port is on loopback.
  package init(parsing text: String) throws(NetworkError) {
    let colon = text.lastIndex(of: ":")
    var host = colon.map { text[..<$0] } ?? "127.0.0.1"
    let isBracketed = host.first == "[" && host.last == "]"
    if isBracketed { host = host.dropFirst().dropLast() }
    guard let port = UInt16(colon.map { text[$0...].dropFirst() } ?? text[...]), !host.isEmpty,
      isBracketed || !host.contains(":"), !host.contains("/")
    else { throw .malformedAddress(text) }
    self.init(host: String(host), port: port)
  }

  package var description: String { (host.contains(":") ? "[\(host)]" : host) + ":\(port)" }

  package var isLoopback: Bool {
    guard let address = g_inet_address_new_from_string(host) else { return host.lowercased() == "localhost" }
    defer { g_object_unref(address) }
    return g_inet_address_get_is_loopback(address) != 0
  }
}

/// An absolute `ws`, `wss`, `http` or `https` URL.
package struct WebURL: Sendable, Equatable, CustomStringConvertible {
  package let scheme: String
  package let authority: HostAndPort
  /// Percent-encoded, as is the query.
  package let path: String
  package let query: String?

  package init?(_ text: String) {
    guard !text.utf8.contains(where: { $0 <= 0x20 }), let uri = g_uri_parse(text, G_URI_FLAGS_ENCODED, nil) else {
      return nil
    }
    defer { g_uri_unref(uri) }
    scheme = String(cString: g_uri_get_scheme(uri))
    guard let defaultPort = ["ws": 80, "http": 80, "wss": 443, "https": 443][scheme],
      let host = g_uri_get_host(uri).map({ String(cString: $0) }), !host.isEmpty,
      let port = UInt16(exactly: g_uri_get_port(uri) < 0 ? defaultPort : Int(g_uri_get_port(uri)))
    else { return nil }
    authority = HostAndPort(host: host.lowercased(), port: port)
    let path = String(cString: g_uri_get_path(uri))
    self.path = path.isEmpty ? "/" : path
    query = g_uri_get_query(uri).map { String(cString: $0) }
  }

  /// With `orHTTP`, `http` stands for `ws`, and `https` for `wss`.
  package init(webSocket text: String, orHTTP: Bool = false) throws(NetworkError) {
    let isHTTP = orHTTP && text.lowercased().hasPrefix("http")
    guard let url = WebURL(isHTTP ? "ws" + text.dropFirst("http".count) : text), url.scheme.hasPrefix("ws") else {
      throw .malformedURL(withoutSecrets(text), example: "wss://example.org:8443/room")
    }
    self = url
  }

  package var isSecure: Bool { scheme == "wss" || scheme == "https" }

  /// Without the query, which may hold a token.
  package var description: String { "\(scheme)://\(authority)\(path)" }

  package var withQuery: String { description + (query.map { "?" + $0 } ?? "") }
}
