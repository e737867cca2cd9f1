import Basics
import CMedia
import FoundationEssentials
import PeerNet
import PeerRuntime

/// The answer to an HTTP request.
public struct WebResponse: Sendable {
  /// The HTTP status, such as 200.
  public let status: Int
  /// The response's headers.
  public let headers: HTTPHeaders
  /// The body, decompressed.
  public let content: Data
  /// Where it came from, after redirects.
  public let url: String
  /// The host that the `Authorization` was kept from, if the request came without it for that reason.
  package let untrustedHost: String?

  /// The media type in lower case, without parameters.
  public var contentType: String? { headers.contentType }

  /// The `Location` header, as an absolute URL.
  public var location: String? {
    headers["Location"].flatMap {
      takeString(g_uri_resolve_relative(url, $0.replacing(" ", with: "%20"), G_URI_FLAGS_ENCODED, nil))
    }
  }

  /// The content in the character set that it names, or else as UTF-8.
  public var text: String {
    let parameters = headers["Content-Type"]?.lowercased().split(separator: ";").map(\.trimmed) ?? []
    let charset = parameters.first { $0.hasPrefix("charset=") }?.dropFirst("charset=".count).filter { $0 != "\"" }
    let converted = charset.flatMap { charset in
      content.withUnsafeBytes { bytes in
        bytes.bindMemory(to: CChar.self).baseAddress.flatMap {
          charset == "utf-8" ? nil : takeString(g_convert($0, bytes.count, "UTF-8", String(charset), nil, nil, nil))
        }
      }
    }
    return converted ?? String(decoding: content, as: UTF8.self)
  }

  /// Without the query, which may hold a token.
  var safeURL: String { String(url.prefix { $0 != "?" }) }

  /// Null if there is no content.
  public func json() throws(WebServiceError) -> JSONValue {
    // JSON is UTF-8, whatever character set a server's default adds to its type (RFC 8259 §11).
    let source = String(validating: content, as: UTF8.self) ?? text
    guard !source.allSatisfy(\.isWhitespace) else { return .null }
    do { return try JSONValue(parsing: source) } catch {
      throw .unreadableContent(
        url: safeURL,
        reason:
          "It is \((contentType ?? "of no type").excerpt(60)), and not JSON: at line \(error.line), column \(error.column) there should be \(error.expected)"
      )
    }
  }

  func decoded<Value: Decodable>() throws(WebServiceError) -> Value {
    let json = try json()
    do { return try json.decoded(as: Value.self, dates: .millisecondsSince1970) } catch {
      throw .unreadableContent(url: safeURL, reason: error.description)
    }
  }
}
