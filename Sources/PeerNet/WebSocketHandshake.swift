import Basics
import CMedia
import PeerRuntime

extension WebSocket {
  private static let maxResponseHead = 32 << 10

  /// Connects as a client (RFC 6455 §4.1). It sends no Origin, which Kurento Tree would refuse.
  package static func connect(
    to url: WebURL, trusting trust: TLSTrust, token: String?, subprotocol: String? = nil, maxMessageSize: Int
  ) async throws -> WebSocket {
    let stream = try await Dialer.connect(to: url, trusting: trust)
    guard let message = soup_message_new("GET", url.withQuery).map({ GObjectRef(owning: $0) }) else {
      throw NetworkError.notAWebSocket(url: url.description, status: nil)
    }
    soup_websocket_client_prepare_handshake(message.opaque, nil, nil, nil)
    let request = soup_message_get_request_headers(message.opaque)
    if let token { soup_message_headers_replace(request, "Authorization", "Bearer " + token.printable) }
    if let subprotocol { soup_message_headers_replace(request, "Sec-WebSocket-Protocol", subprotocol) }
    let sent = HTTPHeaders(request)
    let lines =
      ["GET \(url.path + (url.query.map { "?" + $0 } ?? "")) HTTP/1.1", "Host: \(url.authority)"]
      + sent.fields.map { "\($0.name): \($0.value)" }

    var received: [UInt8] = []
    var headLength: Int?
    do {
      try await stream.write(Array((lines.joined(separator: "\r\n") + "\r\n\r\n").utf8))
      while headLength == nil, received.count < maxResponseHead, case let bytes = try await stream.read(),
        !bytes.isEmpty
      {
        received += bytes
        headLength = received.firstRange(of: "\r\n\r\n".utf8)?.upperBound
      }
    } catch is GLibError {}

    let (status, headers) = parseResponse(received.prefix(headLength ?? 0))
    guard status == 101, headers["sec-websocket-accept"] == acceptance(of: sent["sec-websocket-key"] ?? ""),
      headers["sec-websocket-extensions"] == nil
    else { throw NetworkError.notAWebSocket(url: url.description, status: status == 101 ? nil : status) }
    return WebSocket(
      stream, isClient: true, maxMessageSize: maxMessageSize, unread: Array(received.dropFirst(headLength ?? 0)))
  }

  private static func parseResponse(_ head: ArraySlice<UInt8>) -> (status: Int?, headers: HTTPHeaders) {
    let headers = soup_message_headers_new(SOUP_MESSAGE_HEADERS_RESPONSE)
    defer { soup_message_headers_unref(headers) }
    var status: guint = 0
    let text = head.map { CChar(truncatingIfNeeded: $0) }
    let isValid = !head.isEmpty && soup_headers_parse_response(text, Int32(text.count), headers, nil, &status, nil) != 0
    return (isValid ? Int(status) : nil, HTTPHeaders(headers))
  }

  /// The `Sec-WebSocket-Accept` that a server has to send (RFC 6455 §4.2.2).
  private static func acceptance(of key: String) -> String? {
    let checksum = g_checksum_new(G_CHECKSUM_SHA1)
    defer { g_checksum_free(checksum) }
    let text = Array((key + "258EAFA5-E914-47DA-95CA-C5AB0DC85B11").utf8)
    g_checksum_update(checksum, text, text.count)
    var digest = [UInt8](repeating: 0, count: g_checksum_type_get_length(G_CHECKSUM_SHA1))
    var length = gsize(digest.count)
    g_checksum_get_digest(checksum, &digest, &length)
    return takeString(g_base64_encode(digest, length))
  }
}
