import Basics
import CMedia
import FoundationEssentials
import PeerNet
import PeerRuntime

/// One request to one URL, and what a redirect makes of it.
struct WebRequest: Sendable {
  var verb: String
  var url: WebURL
  var headers: HTTPHeaders
  var body: RequestBody?
  /// The host that the `Authorization` was kept from, on the way to this request.
  var untrustedHost: String?

  /// RFC 9110 §5.1 and §5.5.
  func checkHeaders() throws(WebServiceError) {
    for (name, value) in headers.fields + (body.map { [("Content-Type", $0.type)] } ?? []) {
      let isToken = name.allSatisfy { $0.isASCII && ($0.isLetter || $0.isNumber || "!#$%&'*+-.^_`|~".contains($0)) }
      guard isToken, !name.isEmpty, !value.utf8.contains(where: { ($0 < 0x20 && $0 != 0x09) || $0 == 0x7F }),
        !["content-length", "transfer-encoding"].contains(name.lowercased())
      else { throw .unusableHeader(name) }
    }
  }

  /// Nil unless the response is a redirect (RFC 9110 §15.4). Credentials go only where `isTrusted` allows.
  func redirected(by response: WebResponse, keepingPOST: Bool, isTrusted: (WebURL) -> Bool) throws(WebServiceError)
    -> WebRequest?
  {
    guard [301, 302, 303, 307, 308].contains(response.status), let location = response.headers["Location"] else {
      return nil
    }
    guard let target = response.location.flatMap(WebURL.init), target.scheme.hasPrefix("http"),
      target.isSecure || !url.isSecure
    else { throw .unsafeRedirect(from: url.description, to: withoutSecrets(location)) }
    var next = self
    next.url = target
    if response.status == 303 ? verb != "HEAD" : response.status < 303 && verb == "POST" && !keepingPOST {
      next.verb = "GET"
      next.body = nil
      next.headers["Content-Type"] = nil
    }
    if !isTrusted(target) {
      if headers["Authorization"] != nil { next.untrustedHost = target.authority.host }
      next.headers.removeCredentials()
    }
    return next
  }
}

extension HTTPHeaders {
  private static let harmless: Set = ["accept", "accept-language", "accept-encoding", "user-agent"]

  /// Nearly any header may be one, since services invent their own names for keys.
  mutating func removeCredentials() { fields.removeAll { !Self.harmless.contains($0.name.lowercased()) } }
}

extension WebURL {
  package var origin: String { "\(scheme)://\(authority)" }

  /// The `Authorization` for a URL's user and password, if it has any.
  static func basicAuthorization(in text: String) -> String? {
    guard let uri = g_uri_parse(text, G_URI_FLAGS_ENCODED, nil) else { return nil }
    defer { g_uri_unref(uri) }
    guard let login = g_uri_get_userinfo(uri).flatMap({ takeString(g_uri_unescape_string($0, nil)) }) else {
      return nil
    }
    return "Basic " + Data((login.contains(":") ? login : login + ":").utf8).base64EncodedString()
  }
}
