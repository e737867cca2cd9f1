import CMedia

package struct HTTPHeaders: Sendable {
  package private(set) var fields: [(name: String, value: String)] = []

  /// Copies libsoup's headers.
  init(_ headers: OpaquePointer?) {
    var iterator = SoupMessageHeadersIter()
    var (name, value) = (UnsafePointer<CChar>?.none, UnsafePointer<CChar>?.none)
    soup_message_headers_iter_init(&iterator, headers)
    while soup_message_headers_iter_next(&iterator, &name, &value) != 0, let name, let value {
      fields.append((String(cString: name), String(cString: value)))
    }
  }

  /// `name` is in lower case.
  package subscript(name: String) -> String? { fields.first { $0.name.lowercased() == name }?.value }
}

package struct HTTPRequest: Sendable {
  package let method: String
  package let path: String
  package let headers: HTTPHeaders
}

package enum HTTPResponse {
  case content(status: Int = 200, type: String, body: [UInt8], headers: [String: String] = [:])
  /// Completes the handshake, and hands over the socket.
  case webSocket(largestMessage: Int, accept: (WebSocket) -> Void)

  package static func text(status: Int, _ text: String) -> HTTPResponse {
    .content(status: status, type: "text/plain; charset=utf-8", body: Array((text + "\n").utf8))
  }
}
