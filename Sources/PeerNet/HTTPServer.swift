import Basics
import CMedia
import Glibc
import PeerRuntime

/// What is known of a request while libsoup holds it. It is used only on the control thread.
private final class Exchange {
  private static let key = "exchange"

  /// Nil once it is too large. libsoup's own would grow without bound.
  private(set) var body: [UInt8]? = []
  private(set) var isOver = false

  static func begin(with message: OpaquePointer) {
    let exchange = Exchange()
    let object = UnsafeMutableRawPointer(message)
    soup_message_body_set_accumulate(soup_server_message_get_request_body(message), 0)
    g_object_set_data(
      object.assumingMemoryBound(to: GObject.self), key, Unmanaged.passUnretained(exchange).toOpaque())
    let received: @convention(c) (gpointer?, OpaquePointer?, gpointer?) -> Void = { _, bytes, data in
      callbackOwner(data, as: Exchange.self).append(
        UnsafeRawBufferPointer(start: g_bytes_get_data(bytes, nil), count: Int(g_bytes_get_size(bytes))))
    }
    let ended: @convention(c) (gpointer?, gpointer?) -> Void = { callbackOwner($1, as: Exchange.self).isOver = true }
    connectSignal("got-chunk", of: object, owner: exchange, received)
    for signal in ["finished", "disconnected"] { connectSignal(signal, of: object, owner: exchange, ended) }
  }

  static func of(_ message: GObjectRef) -> Exchange { callbackOwner(g_object_get_data(message.pointer(), key)) }

  private func append(_ chunk: UnsafeRawBufferPointer) {
    if (body?.count ?? 0) + chunk.count > HTTPRequest.maxBody {
      body = nil
    } else {
      body?.append(contentsOf: chunk)
    }
  }
}

/// libsoup's HTTP server behind a listener of our own, since one failed accept would remove libsoup's for good.
@ControlActor
package final class HTTPServer {
  private static let maxConnections = 8192
  private static let idleSeconds: guint = 10
  /// When the server is full, a client that has taken this long over its request gives way to a new one.
  private static let maxRequestTimeWhenFull = Duration.seconds(1)
  /// A frame of ICE starts with its length, whose first byte is at most this. HTTP starts with a letter, and TLS with 22.
  private static let maxFirstByteOfICE: UInt8 = 5

  /// If set, it gets each connection that carries ICE and not HTTP, as a descriptor.
  package var adoptICE: ((Int32) -> Void)?
  private let server = GObjectRef(owning: shim_soup_server_new())
  private let listener: Listener
  private let certificate: GObjectRef?
  private let respond: (HTTPRequest) -> HTTPResponse
  /// By the client's address, while libsoup or a WebSocket holds the connection.
  private var connections: [String: HTTPConnection] = [:]

  package init(
    listeningOn address: HostAndPort, tls: TLSIdentity?, respond: @escaping (HTTPRequest) -> HTTPResponse
  ) throws(NetworkError) {
    certificate = tls?.certificate
    self.respond = respond
    listener = try Listener(on: address)
    connectCallbacks()
    listener.start { self.serve($0) }
  }

  /// With the port that the system chose, if port 0 was asked for.
  package var address: HostAndPort { listener.address }

  /// Open WebSockets belong to whoever accepted them.
  package func close() async {
    adoptICE = nil
    await listener.close()
    soup_server_remove_handler(server.pointer(), "/")
    soup_server_disconnect(server.pointer())
  }

  private func serve(_ connection: GObjectRef) {
    guard (connections.count < Self.maxConnections && Descriptors.hasRoom) || makeRoom(),
      let socket = g_socket_connection_get_socket(connection.pointer()),
      let local = g_socket_get_local_address(socket, nil).map({ GObjectRef(owning: $0) }),
      let remote = g_socket_get_remote_address(socket, nil).map({ GObjectRef(owning: $0) })
    else { return }
    g_socket_set_timeout(socket, Self.idleSeconds)
    let key = Self.key(local: local.raw, remote: remote.raw)
    let accepted = HTTPConnection(socket)
    connections[key] = accepted
    whenFinalized(socket) { [weak self] in
      if self?.connections[key] === accepted { self?.connections[key] = nil }
    }
    guard let adoptICE else { return speakHTTP(on: connection, local: local, remote: remote) }
    whenReadable(socket) { [weak self] in
      var first = UInt8.max
      guard recv(g_socket_get_fd(socket), &first, 1, Int32(MSG_PEEK | MSG_DONTWAIT)) == 1, self?.adoptICE != nil else {
        return
      }
      guard first > Self.maxFirstByteOfICE else {
        accepted.clearDeadline()
        return Listener.pass(connection, to: adoptICE)
      }
      self?.speakHTTP(on: connection, local: local, remote: remote)
    }
  }

  private func speakHTTP(on connection: GObjectRef, local: GObjectRef, remote: GObjectRef) {
    var stream = connection
    if let certificate {
      guard let secure = g_tls_server_connection_new(connection.pointer(), certificate.pointer(), nil) else { return }
      stream = GObjectRef(owning: secure)
      g_tls_connection_set_require_close_notify(stream.pointer(), 0)
    }
    soup_server_accept_iostream(server.pointer(), stream.pointer(), local.pointer(), remote.pointer(), nil)
  }

  /// Shuts down the connection that has kept the server waiting longest, if there is a slow one.
  private func makeRoom() -> Bool {
    let slow = connections.values.compactMap { connection in connection.awaitsRequestSince.map { (connection, $0) } }
    guard let (slowest, since) = slow.min(by: { $0.1 < $1.1 }), .now - since > Self.maxRequestTimeWhenFull else {
      return false
    }
    slowest.shutDown()
    // Its descriptor is freed a moment later.
    return (try? Descriptors.checkRoom(for: .control)) != nil
  }

  private func connection(of message: GObjectRef) -> HTTPConnection? {
    connections[
      Self.key(
        local: soup_server_message_get_local_address(message.opaque),
        remote: soup_server_message_get_remote_address(message.opaque))]
  }

  private static func key(local: gpointer, remote: gpointer) -> String {
    [local, remote].map { takeString(g_socket_connectable_to_string(OpaquePointer($0))) ?? "" }.joined(separator: " ")
  }

  private func connectCallbacks() {
    let started: @convention(c) (gpointer?, OpaquePointer?, gpointer?) -> Void = { _, message, _ in
      if let message { Exchange.begin(with: message) }
    }
    g_signal_connect_data(
      server.raw, "request-started", unsafeBitCast(started, to: GCallback.self), nil, nil, GConnectFlags(rawValue: 0))
    let handle: SoupServerCallback = { _, message, path, _, data in
      guard let message, let path else { return }
      nonisolated(unsafe) let reference = GObjectRef(sharing: UnsafeMutableRawPointer(message))
      let server = callbackOwner(data, as: HTTPServer.self)
      let route = String(cString: path)
      ControlActor.assumeIsolated { server.handle(reference, path: route) }
    }
    soup_server_add_handler(server.pointer(), "/", handle, Unmanaged.passRetained(self).toOpaque()) {
      Unmanaged<HTTPServer>.fromOpaque($0!).release()
    }
  }

  private func handle(_ message: GObjectRef, path: String) {
    connection(of: message)?.noteRequest()
    let request = HTTPRequest(
      method: String(cString: soup_server_message_get_method(message.opaque)), path: path,
      query: g_uri_get_query(soup_server_message_get_uri(message.opaque)).map { String(cString: $0) },
      headers: HTTPHeaders(soup_server_message_get_request_headers(message.opaque)), body: Exchange.of(message).body)
    send(respond(request), for: message)
  }

  private func send(_ response: HTTPResponse, for message: GObjectRef) {
    switch response {
    case .later(let work):
      soup_server_message_pause(message.opaque)
      Task { [exchange = Exchange.of(message)] in
        let response = await work()
        guard !exchange.isOver else { return }
        send(response, for: message)
        soup_server_message_unpause(message.opaque)
      }
    case .content(let status, let type, let body, let headers):
      // With no listener of its own libsoup keeps no connection, and a client that is not told would send into it.
      for (name, value) in headers.merging(["Connection": "close"], uniquingKeysWith: { $1 }) {
        soup_message_headers_replace(soup_server_message_get_response_headers(message.opaque), name, value)
      }
      soup_server_message_set_status(message.opaque, guint(status), nil)
      if let type { soup_server_message_set_response(message.opaque, type, SOUP_MEMORY_COPY, body, gsize(body.count)) }
    case .webSocket(let maxMessageSize, let accept):
      upgrade(message, maxMessageSize: maxMessageSize, accept: accept)
    }
  }

  private func upgrade(_ message: GObjectRef, maxMessageSize: Int, accept: @escaping (WebSocket) -> Void) {
    guard let connection = connection(of: message), let socket = connection.socket,
      soup_websocket_server_process_handshake(message.opaque, nil, nil, nil, nil) != 0
    else { return }
    // The message holds this closure, so the closure must not hold the message.
    onSignal("wrote-informational", of: message.raw) { [object = message.raw, isSecure = certificate != nil] in
      let message = GObjectRef(sharing: object)
      guard let stream = soup_server_message_steal_connection(message.opaque) else { return }
      g_socket_set_timeout(socket.pointer(), 0)
      connection.clearDeadline()
      let bytes = ByteStream(GObjectRef(owning: stream), over: socket, isSecure: isSecure)
      accept(WebSocket(bytes, isClient: false, maxMessageSize: maxMessageSize))
    }
  }
}
