import Basics
import CMedia
import PeerRuntime

/// Names are compared without regard to case.
public struct HTTPHeaders: Sendable, ExpressibleByDictionaryLiteral {
  /// In order. A name may be repeated.
  public package(set) var fields: [(name: String, value: String)] = []

  /// Keeps the literal's order.
  public init(dictionaryLiteral fields: (String, String)...) { self.fields = fields }

  /// Copies libsoup's headers.
  package init(_ headers: OpaquePointer?) {
    var iterator = SoupMessageHeadersIter()
    var name: UnsafePointer<CChar>?
    var value: UnsafePointer<CChar>?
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

  /// The media type in lower case, without parameters.
  package var contentType: String? { self["Content-Type"]?.prefix { $0 != ";" }.trimmed.lowercased() }

  /// Every value of that name, in any case.
  public func values(_ name: String) -> [String] {
    fields.filter { $0.name.lowercased() == name.lowercased() }.map(\.value)
  }
}

package struct HTTPRequest: Sendable {
  package static let maxBody = 64 << 10

  package let method: String
  package let path: String
  /// Percent-encoded.
  package let query: String?
  package let headers: HTTPHeaders
  /// Nil if it is too large.
  package let body: [UInt8]?
}

extension HTTPRequest {
  /// From the `Authorization` header, or from the query, which is all that a browser's WebSocket can set.
  package var bearerToken: String? {
    if let header = headers["authorization"], header.lowercased().hasPrefix("bearer ") {
      return header.dropFirst("bearer ".count).trimmed
    }
    return queryToken
  }

  package var queryToken: String? { Self.token(inQuery: query) }

  package static func token(inQuery query: String?) -> String? {
    query?.split(separator: "&").first { $0.hasPrefix("token=") }.flatMap {
      takeString(g_uri_unescape_string(String($0.dropFirst("token=".count)), nil))
    }
  }
}

package enum HTTPResponse {
  case content(status: Int = 200, type: String?, body: [UInt8], headers: [String: String] = [:])
  /// For content that takes time. The work runs to its end even if the client leaves.
  case later(@ControlActor () async -> HTTPResponse)
  /// Completes the handshake, and hands over the socket.
  case webSocket(maxMessageSize: Int, accept: (WebSocket) -> Void)

  package static func empty(status: Int) -> HTTPResponse { .content(status: status, type: nil, body: []) }

  package func adding(_ extra: [String: String]) -> HTTPResponse {
    switch self {
    case .content(let status, let type, let body, let headers):
      .content(status: status, type: type, body: body, headers: headers.merging(extra) { $1 })
    case .later(let work): .later { await work().adding(extra) }
    case .webSocket: self
    }
  }

  package static func json(_ value: JSONValue) -> HTTPResponse {
    .content(type: "application/json", body: Array(value.description.utf8), headers: ["Cache-Control": "no-store"])
  }

  package static func text(status: Int, _ text: String) -> HTTPResponse {
    .content(status: status, type: "text/plain; charset=utf-8", body: Array((text + "\n").utf8))
  }
}
