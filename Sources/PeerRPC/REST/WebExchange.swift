import Basics
import CMedia
import FoundationEssentials
import Glibc
import PeerNet
import PeerRuntime

extension WebRequest {
  @ControlActor
  func send(trusting trust: TLSTrust, maxResponseSize: Int) async throws -> WebResponse {
    let caFile = url.isSecure ? try await CAFile.read(for: trust) : nil
    try Descriptors.checkRoom(for: .signaling)
    return try await WebExchange(self, trusting: trust, caFile: caFile).run(maxResponseSize: maxResponseSize)
  }
}

/// One request and its response, on a libsoup session and a connection of their own.
///
/// When a kept connection turns out to be closed, libsoup sends a PUT again without its body. With none kept, it cannot.
@ControlActor
private final class WebExchange {
  /// libsoup gathers the body of this status without bound, and then sends the request again.
  private static let misdirected = 421

  private let request: WebRequest
  private let session = GObjectRef(owning: soup_session_new())
  private let message: GObjectRef
  private let verdict: CertificateVerdict
  private var isConnected = false

  init(_ request: WebRequest, trusting trust: TLSTrust, caFile: CAFile?) throws(NetworkError) {
    guard let message = soup_message_new(request.verb, request.url.withQuery) else {
      throw .malformedURL(request.url.description, example: "https://example.org/api")
    }
    self.request = request
    self.message = GObjectRef(owning: message)
    verdict = CertificateVerdict(acceptsAny: trust == .insecure)
    verdict.judge(for: self.message)
    soup_session_set_proxy_resolver(session.pointer(), nil)
    soup_session_set_timeout(session.pointer(), 0)
    if let caFile { soup_session_set_tls_database(session.pointer(), caFile.database.pointer()) }
    soup_message_add_flags(message, SOUP_MESSAGE_NO_REDIRECT)
    // Or libsoup would gather the body of a 401 without bound.
    soup_message_disable_feature(message, soup_auth_manager_get_type())
    var headers = request.headers
    if headers["User-Agent"] == nil { headers["User-Agent"] = "peerd" }
    if let type = request.body?.type { headers["Content-Type"] = type }
    for (name, value) in headers.fields {
      soup_message_headers_append(soup_message_get_request_headers(message), name, value)
    }
    offerOnlyHTTP1()
    onSignal("starting", of: self.message.raw) { [weak self] in self?.isConnected = true }
  }

  func run(maxResponseSize: Int) async throws -> WebResponse {
    defer { soup_session_abort(session.pointer()) }
    do {
      guard let body = request.body, body.length > 0 else { return try await response(atMost: maxResponseSize) }
      let sink = try pipe(ofLength: body.length)
      return try await race([
        { try await self.response(atMost: maxResponseSize) },
        {
          try await body.write(to: sink)
          await sink.shutDown()
          return try await Promise<WebResponse>().value  // Only a failure to write decides the race.
        },
      ])
    } catch let error as GLibError {
      throw explain(error)
    }
  }

  /// Over HTTP/2, libsoup 3.2 aborts the process when it has to wait for an upload's bytes, and has no setting for it.
  private func offerOnlyHTTP1() {
    let restrict:
      @convention(c) (gpointer?, GSocketClientEvent, UnsafeMutablePointer<GTlsConnection>?, gpointer?) -> Void = {
        _, event, connection, _ in
        guard event == G_SOCKET_CLIENT_TLS_HANDSHAKING else { return }
        "http/1.1".withCString { g_tls_connection_set_advertised_protocols(connection, [$0, nil]) }
      }
    g_signal_connect_data(
      message.raw, "network-event", unsafeBitCast(restrict, to: GCallback.self), nil, nil, GConnectFlags(rawValue: 0))
  }

  /// libsoup reads a body from one stream, and GIO has none that joins several. A socket pair does, with back-pressure.
  private func pipe(ofLength length: Int) throws -> ByteStream {
    var ends: [Int32] = [0, 0]
    guard socketpair(AF_UNIX, Int32(SOCK_STREAM.rawValue | SOCK_CLOEXEC.rawValue), 0, &ends) == 0 else {
      throw WebServiceError.interrupted(url: request.url.description, reason: systemMessage(errno))
    }
    let sockets = try ends.map { end in GObjectRef(owning: try withGError { g_socket_new_from_fd(end, $0) }!) }
    let streams = sockets.map { GObjectRef(owning: g_socket_connection_factory_create_connection($0.pointer())) }
    soup_message_set_request_body(message.opaque, nil, g_io_stream_get_input_stream(streams[0].pointer()), length)
    // Letting go of a connection closes it, so the message keeps the one that it reads.
    g_object_set_data_full(message.pointer(), "body", g_object_ref(streams[0].raw), g_object_unref)
    return ByteStream(streams[1], over: sockets[1])
  }

  private var status: Int { Int(soup_message_get_status(message.opaque).rawValue) }

  private func response(atMost limit: Int) async throws -> WebResponse {
    var content = Data()
    do {
      let input = try await start()
      defer { g_input_stream_close(input.pointer(), nil, nil) }
      while case let bytes = try await readBytes(from: input, upTo: 64 << 10), !bytes.isEmpty {
        guard content.count + bytes.count <= limit else {
          if status >= 300 { break }  // The status says more than the size does.
          throw WebServiceError.responseTooLarge(url: request.url.description, limit: limit)
        }
        content += bytes
      }
      if status < 300, try await endedBetweenChunks(input) {
        throw WebServiceError.interrupted(url: request.url.description, reason: "the response's last chunk is missing")
      }
    } catch _ where status >= 300 && !Task.isCancelled {}
    return WebResponse(
      status: status, headers: HTTPHeaders(soup_message_get_response_headers(message.opaque)), content: content,
      url: request.url.withQuery, untrustedHost: request.untrustedHost)
  }

  /// libsoup takes a connection that ends between two chunks for the end of the body. But only after the true end does
  /// its body stream stop turning to the socket, where a cancelled read fails.
  private func endedBetweenChunks(_ input: GObjectRef) async throws -> Bool {
    let encoding = soup_message_headers_get_encoding(soup_message_get_response_headers(message.opaque))
    guard encoding == SOUP_ENCODING_CHUNKED else { return false }
    var body = input
    while String(cString: g_type_name_from_instance(body.pointer())) != "SoupBodyInputStream" {
      guard g_type_check_instance_is_a(body.pointer(), g_filter_input_stream_get_type()) != 0 else { return false }
      body = GObjectRef(sharing: g_filter_input_stream_get_base_stream(body.pointer()))
    }
    // A decompressor stops at its own end mark, before the last chunk.
    while try await !readBytes(from: body, upTo: 4096).isEmpty {}
    let cancelled = GObjectRef(owning: g_cancellable_new())
    g_cancellable_cancel(cancelled.pointer())
    var scrap = [UInt8](repeating: 0, count: 16)
    return g_input_stream_read(body.pointer(), &scrap, gsize(scrap.count), cancelled.pointer(), nil) != 0
  }

  private func start() async throws -> GObjectRef {
    let input = try await awaitGIO { call in
      let cancellable = GObjectRef(sharing: call.cancellable)
      onSignal("got-headers", of: message.raw) { [weak self] in
        if self?.status == Self.misdirected { g_cancellable_cancel(cancellable.pointer()) }
      }
      soup_session_send_async(
        session.pointer(), message.opaque, G_PRIORITY_DEFAULT, call.cancellable, call.callback, call.data)
    } finish: {
      soup_session_send_finish(session.pointer(), $0, $1)
    }
    return GObjectRef(owning: input!)
  }

  private func explain(_ error: GLibError) -> any Error {
    let url = request.url.description
    let address = request.url.authority
    if let reason = verdict.complaint { return NetworkError.untrustedCertificate(host: address.host, reason: reason) }
    if error.domain == g_resolver_error_quark() { return NetworkError.unknownHost(address.host) }
    if isConnected { return WebServiceError.interrupted(url: url, reason: error.cause) }
    if error.domain == g_tls_error_quark() { return WebServiceError.tlsFailed(url: url, reason: error.cause) }
    return NetworkError.unreachable(address: address.description, reason: error.cause)
  }
}
