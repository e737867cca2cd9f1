import Basics
import Glibc
import PeerNet

/// Keeps other sites' pages from using the server through a visitor's browser.
package struct OriginPolicy: Sendable {
  private let allowed: [WebURL]

  package init(allowing origins: [String]) throws(NetworkError) {
    allowed = try origins.map { text throws(NetworkError) in
      guard let origin = WebURL(text) else { throw .malformedURL(text, example: "https://example.org") }
      return origin
    }
  }

  /// Why a request is refused, and what would let it in. Nil if it is allowed.
  ///
  /// `reliesOnLoopback` is for a server that only its address protects. Any site can make its own name resolve to
  /// loopback, so there a page does not count as the server's own just because `Origin` and `Host` agree.
  package func refusal(origin: String?, host: String?, reliesOnLoopback: Bool) -> String? {
    // A request with no origin does not come from another site's script.
    guard let origin else { return nil }
    let foreignPage =
      "Pages from \(origin.quoted) may not use this server. Start it with \(option("allow-origin", swift: "allowedOrigins"))."
    guard let page = WebURL(origin) else { return foreignPage }
    let server = host.flatMap { WebURL("\(page.scheme)://\($0)") }?.authority
    guard
      page.authority.isLoopback || page.authority == server
        || allowed.contains(where: { $0.scheme == page.scheme && $0.authority == page.authority })
    else { return foreignPage }
    guard reliesOnLoopback, server.map({ isKnown($0.host) }) != true else { return nil }
    return "Pages may not use this server under the name \((host ?? "").quoted). If that is your reverse proxy, "
      + "start the server with \(option("allow-origin", swift: "allowedOrigins")) \("\(page.scheme)://\(host ?? "HOST")".quoted), or with \(option("token", swift: "the token"))."
  }

  private func isKnown(_ host: String) -> Bool {
    var address = in6_addr()
    return host == "localhost" || [AF_INET, AF_INET6].contains { inet_pton($0, host, &address) == 1 }
      || allowed.contains { $0.authority.host == host }
  }
}
