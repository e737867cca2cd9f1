import Basics

/// No description has a query, a password or a header's value.
public enum WebServiceError: DescribedError, Sendable {
  /// The status is outside 200 to 299.
  case refused(WebResponse)
  case timedOut(url: String, after: Duration)
  case interrupted(url: String, reason: String)
  case tlsFailed(url: String, reason: String)
  case responseTooLarge(url: String, limit: Int)
  case unreadableContent(url: String, reason: String)
  case tooManyRedirects(url: String, limit: Int)
  case unsafeRedirect(from: String, to: String)
  case unreadableFile(path: String, reason: String)
  case fileInQuery(argument: String)
  case unusableHeader(String)
  case strayPathParameter(String)

  /// The HTTP status of a refusal.
  public var status: Int? { if case .refused(let response) = self { response.status } else { nil } }

  /// The body of a refusal, if it is `text/plain`.
  public var message: String? {
    if case .refused(let response) = self, response.contentType == "text/plain" { response.text } else { nil }
  }

  /// What went wrong, for a person to read.
  public var description: String {
    switch self {
    case .refused(let response):
      "\(response.safeURL) answered with HTTP \(response.status)\(message.map { ": " + $0.trimmed.quoted } ?? ""). "
        + Self.advice(for: response.status)
    case .timedOut(let url, let wait):
      "\(url) did not finish answering in \(wait.spoken). Check the host and the port, or allow more time."
    case .interrupted(let url, let reason):
      "The request to \(url) broke off (\(reason.excerpt(200))). Check the server's log"
        + (url.hasPrefix("https") ? "." : ", and whether it needs https://.")
    case .tlsFailed(let url, let reason): "TLS with \(url) failed (\(reason)). If the server has no TLS, use http://."
    case .responseTooLarge(let url, let limit):
      "The response of \(url) has more than \(limit) bytes. Ask for less, or raise the limit."
    case .unreadableContent(let url, let reason):
      "The response of \(url) cannot be read. \(reason). Check that the URL is the right service's."
    case .tooManyRedirects(let url, let limit):
      "\(url) redirects more than \(limit) times. Check the server for a loop, or raise the limit."
    case .unsafeRedirect(let from, let to):
      "\(from) redirects to \(to.quoted), which is not HTTP, or would drop TLS. If you trust that URL, use it directly."
    case .unreadableFile(let path, let reason): "\(path.quoted) cannot be uploaded (\(reason)). Check the file."
    case .fileInQuery(let argument):
      "The argument \(argument.quoted) is a file, which a query cannot carry. Use a POST with no content of its own."
    case .unusableHeader(let name):
      "The header \(name.quoted) cannot be sent. Give it a plain name and a value on one line, and leave the body's "
        + "length to the client."
    case .strayPathParameter(let value):
      "\(value.quoted) cannot be a segment of a path, since the URL would name something else. Give another value."
    }
  }

  private static func advice(for status: Int) -> String {
    switch status {
    case 300..<400: "Use the URL that it redirects to, or allow redirects."
    case 401, 403, 407: "Check your credentials."
    case 404, 405: "Check the URL, and that this server has that route."
    case 429, 503: "Try again later."
    case 400..<500: "Check the request's arguments."
    default: "Check the server's log."
    }
  }
}
