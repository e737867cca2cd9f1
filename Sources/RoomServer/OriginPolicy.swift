import RPC

/// Keeps other sites' pages from using the server through a visitor's browser.
package struct OriginPolicy: Sendable {
  private let allowed: [WebURL]

  package init(allowing origins: [String]) throws(NetworkError) {
    allowed = try origins.map { text throws(NetworkError) in
      guard let origin = WebURL(text) else { throw .malformedURL(text, example: "https://example.org") }
      return origin
    }
  }

  /// A request with no origin does not come from another site's script.
  package func allows(_ origin: String?, host: String?) -> Bool {
    guard let origin else { return true }
    guard let url = WebURL(origin) else { return false }
    return url.authority.isLoopback || url.authority == host.flatMap { WebURL("\(url.scheme)://\($0)") }?.authority
      || allowed.contains { $0.scheme == url.scheme && $0.authority == url.authority }
  }
}
