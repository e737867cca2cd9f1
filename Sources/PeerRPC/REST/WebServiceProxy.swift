import Basics
import FoundationEssentials
import PeerNet

/// A client of one REST service. It is a value: copy it to change a setting for one call.
public struct WebServiceProxy: Sendable {
  /// An HTTP method.
  public enum Method: String, Sendable {
    case get, post, put, patch, delete
  }

  /// How a form is sent.
  public enum Encoding: Sendable {
    case urlEncoded, multipart
  }

  /// For the form of a POST. One with a file is always multipart.
  public var encoding = Encoding.urlEncoded
  /// Sent with every request. After a redirect to another origin, only `Accept…` and `User-Agent` still are.
  public var headers: HTTPHeaders = [:]
  /// For a whole call, from connecting to the last byte of the last redirect.
  public var timeout = Duration.seconds(60)
  /// With 0, a redirect is an error that carries the response.
  public var mostRedirects = 5
  /// In bytes, after decompression.
  public var largestResponse = 16 << 20
  /// Which certificates to accept.
  public var trust = TLSTrust.system

  /// Whether 301 and 302 leave a POST as it is, as 307 does.
  package var keepsPOSTOnRedirect = false
  /// Further hosts that may have the credentials, when this service leads there.
  package var trustedHosts: [HostPattern] = []

  private var base: WebURL
  private var login: String?
  /// The host that `following` kept the credentials from.
  private var untrustedHost: String?

  /// The URL's query goes with every request, and a user and password in it become Basic authentication.
  public init(serverURL: String) throws(NetworkError) {
    guard let url = WebURL(serverURL), url.scheme.hasPrefix("http") else {
      throw .malformedURL(withoutSecrets(serverURL), example: "https://example.org/api")
    }
    base = url
    login = WebURL.basicAuthorization(in: serverURL)
  }

  /// Returns the response as untyped JSON, which is null if it is empty.
  @discardableResult
  public nonisolated(nonsending) func invoke(
    _ method: Method, path: WebPath = "", arguments: WebArguments = [:], content: Data? = nil,
    contentType: String? = nil
  ) async throws -> JSONValue {
    try await invoke(method, path: path, arguments: arguments, content: content, contentType: contentType) {
      try $0.json()
    }
  }

  /// Decodes the response. A `Date` in it is in milliseconds since 1970, as in arguments.
  @_disfavoredOverload
  public nonisolated(nonsending) func invoke<Value: Decodable>(
    _ method: Method, path: WebPath = "", arguments: WebArguments = [:], content: Data? = nil,
    contentType: String? = nil, as _: Value.Type = Value.self
  ) async throws -> Value {
    try await invoke(method, path: path, arguments: arguments, content: content, contentType: contentType) {
      try $0.decoded()
    }
  }

  /// Arguments go in the query, except that a POST with no content sends them as a form.
  ///
  /// A status outside 200 to 299 throws `WebServiceError.refused`. Cancelling the task cancels the request.
  public nonisolated(nonsending) func invoke<Value>(
    _ method: Method, path: WebPath = "", arguments: WebArguments = [:], content: Data? = nil,
    contentType: String? = nil, responseHandler: (WebResponse) throws -> Value
  ) async throws -> Value {
    let isForm = method == .post && content == nil
    let body =
      isForm
      ? try RequestBody(form: arguments, encoding: encoding)
      : content.map {
        RequestBody(type: contentType ?? headers["Content-Type"] ?? "application/octet-stream", bytes: Array($0))
      }
    return try responseHandler(
      await perform(method.rawValue.uppercased(), path: path, query: isForm ? [:] : arguments, body: body))
  }

  /// A client of a URL that this service named. Credentials stay with their origin and the trusted hosts. Nil if the
  /// URL would drop TLS.
  package func following(_ location: String) -> WebServiceProxy? {
    guard let url = WebURL(location), url.scheme.hasPrefix("http"), url.isSecure || !base.isSecure else { return nil }
    var next = self
    next.base = url
    if !isTrusted(url) {
      if login != nil || headers["Authorization"] != nil { next.untrustedHost = url.authority.host }
      next.login = nil
      next.headers.removeCredentials()
    }
    return next
  }

  /// A client of a response's `Location`. Nil if it has none, or one that would drop the TLS that a redirect led to.
  package func following(locationOf response: WebResponse) -> WebServiceProxy? {
    guard let location = response.location, WebURL(location)?.isSecure == true || WebURL(response.url)?.isSecure != true
    else { return nil }
    return following(location)
  }

  /// A request to the service's own URL.
  package func send(_ verb: String, text: String = "", type: String? = nil) async throws -> WebResponse {
    try await perform(verb, path: "", query: [:], body: type.map { RequestBody(type: $0, bytes: Array(text.utf8)) })
  }

  func perform(_ verb: String, path: WebPath, query: WebArguments, body: RequestBody?) async throws -> WebResponse {
    var first = WebRequest(
      verb: verb, url: try url(of: path, query: query), headers: headers, body: body, untrustedHost: untrustedHost)
    if first.headers["Authorization"] == nil { first.headers["Authorization"] = login }
    try first.checkHeaders()
    let response = try await within(timeout) { [first] in
      var request = first
      var redirects = 0
      while true {
        let response = try await request.send(trusting: trust, maxResponseSize: largestResponse)
        guard mostRedirects > 0,
          let next = try request.redirected(by: response, keepingPOST: keepsPOSTOnRedirect, isTrusted: isTrusted)
        else { return response }
        guard redirects < mostRedirects else {
          throw WebServiceError.tooManyRedirects(url: first.url.description, limit: mostRedirects)
        }
        request = next
        redirects += 1
      }
    }
    guard let response else { throw WebServiceError.timedOut(url: first.url.description, after: timeout) }
    guard (200..<300).contains(response.status) else { throw WebServiceError.refused(response) }
    return response
  }

  private func isTrusted(_ url: WebURL) -> Bool {
    url.origin == base.origin || trustedHosts.contains { $0.matches(url.authority.host) }
  }

  private func url(of path: WebPath, query: WebArguments) throws -> WebURL {
    if let value = path.strayParameter { throw WebServiceError.strayPathParameter(value) }
    let route = path.description.prefix { $0 != "?" }
    let joined =
      route.isEmpty
      ? base.path : String(base.path.dropLast(base.path.hasSuffix("/") ? 1 : 0)) + "/" + route.drop { $0 == "/" }
    let queries = [base.query ?? "", String(path.description.dropFirst(route.count + 1)), try query.urlEncoded()]
      .filter { !$0.isEmpty }
    let text = base.origin + joined + (queries.isEmpty ? "" : "?" + queries.joined(separator: "&"))
    guard let url = WebURL(text) else {
      throw NetworkError.malformedURL(withoutSecrets(text), example: "https://example.org/api")
    }
    return url
  }
}
