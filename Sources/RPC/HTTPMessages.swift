import Basics
import CMedia
import EventLoop

/// Names are compared without regard to case.
public struct HTTPHeaders: Sendable, ExpressibleByDictionaryLiteral {
  public internal(set) var fields: [(name: String, value: String)] = []

  public init(dictionaryLiteral fields: (String, String)...) { self.fields = fields }

  /// Copies libsoup's headers.
  init(_ headers: OpaquePointer?) {
    var iterator = SoupMessageHeadersIter()
    var (name, value) = (UnsafePointer<CChar>?.none, UnsafePointer<CChar>?.none)
    soup_message_headers_iter_init(&iterator, headers)
    while soup_message_headers_iter_next(&iterator, &name, &value) != 0, let name, let value {
      fields.append((String(cString: name), String(cString: value)))
    }
  }

  /// The first value under a name. Setting it replaces them all.
  public subscript(name: String) -> String? {
    get { values(name).first }
    set {
      fields.removeAll { $0.name.lowercased() == name.lowercased() }
      if let newValue { fields.append((name, newValue)) }
    }
  }

  public func values(_ name: String) -> [String] {
    fields.filter { $0.name.lowercased() == name.lowercased() }.map(\.value)
  }
}

package struct HTTPRequest: Sendable {
  package let method: String
  package let path: String
  /// Percent-encoded.
  let query: String?
  package let headers: HTTPHeaders
}

extension HTTPRequest {
  /// From the `Authorization` header, or from the query, which is all that a browser's WebSocket can set.
  package var bearerToken: String? {
    if let header = headers["authorization"], header.lowercased().hasPrefix("bearer ") {
      return header.dropFirst(7).trimmed
    }
    return query?.split(separator: "&").first { $0.hasPrefix("token=") }.flatMap {
      takeString(g_uri_unescape_string(String($0.dropFirst(6)), nil))
    }
  }
}

package enum HTTPResponse {
  case content(status: Int = 200, type: String, body: [UInt8], headers: [String: String] = [:])
  /// Completes the handshake, and hands over the socket.
  case webSocket(largestMessage: Int, accept: (WebSocket) -> Void)

  package static func text(status: Int, _ text: String) -> HTTPResponse {
    .content(status: status, type: "text/plain; charset=utf-8", body: Array((text + "\n").utf8))
  }
}
