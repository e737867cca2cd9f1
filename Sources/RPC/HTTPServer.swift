import Basics
import CMedia
import EventLoop
import Glibc

/// libsoup's HTTP server behind a listener of our own, since one failed accept would remove libsoup's for good.
@ControlActor
package final class HTTPServer {
  private static let mostConnections = 8192
  private static let idleSeconds: guint = 10

  /// With the port that the system chose, if port 0 was asked for.
  package let address: HostAndPort

  private let server = GObjectRef(owning: shim_soup_server_new())
  private let listener = GObjectRef(owning: g_socket_listener_new())
  private let respond: (HTTPRequest) -> HTTPResponse
  private var acceptor: Task<Void, any Error>?
  /// By the client's address, while libsoup or a WebSocket holds the connection.
  private var sockets: [String: UnsafeMutablePointer<GSocket>] = [:]

  package init(listeningOn requested: HostAndPort, respond: @escaping (HTTPRequest) -> HTTPResponse)
    throws(NetworkError)
  {
    self.respond = respond
    let host = requested.host.lowercased() == "localhost" ? "127.0.0.1" : requested.host
    guard
      let wanted = g_inet_socket_address_new_from_string(host, guint(requested.port)).map({ GObjectRef(owning: $0) })
    else { throw .malformedAddress(requested.description) }
    var bound: UnsafeMutablePointer<GSocketAddress>?
    g_socket_listener_set_backlog(listener.pointer(), 1024)
    do {
      try withGError { [listener] in
        g_socket_listener_add_address(
          listener.pointer(), wanted.pointer(), G_SOCKET_TYPE_STREAM, G_SOCKET_PROTOCOL_TCP, nil, &bound, $0)
      }
    } catch {
      throw .cannotListen(address: requested.description, reason: error.cause)
    }
    let actual = GObjectRef(owning: bound!)
    address = HostAndPort(host: host, port: g_inet_socket_address_get_port(actual.pointer()))
    connectCallbacks()
    acceptor = Task { try await acceptForever() }
  }

  /// Open WebSockets belong to whoever accepted them.
  package func close() async {
    acceptor?.cancel()
    _ = await acceptor.take()?.result
    g_socket_listener_close(listener.pointer())
    soup_server_remove_handler(server.pointer(), "/")
    soup_server_disconnect(server.pointer())
  }

  private func acceptForever() async throws {
    while true {
      do {
        let connection = try await awaitGIO {
          g_socket_listener_accept_async(listener.pointer(), $0.cancellable, $0.callback, $0.data)
        } finish: {
          g_socket_listener_accept_finish(listener.pointer(), $0, nil, $1)
        }
        if let connection { serve(GObjectRef(owning: connection)) }
      } catch let error as GLibError {
        Log.debug("A connection could not be accepted: \(error)")
        try await Task.sleep(for: .milliseconds(100))
      }
    }
  }

  private func serve(_ connection: GObjectRef) {
    guard sockets.count < Self.mostConnections, Descriptors.hasRoom,
      let socket = g_socket_connection_get_socket(connection.pointer()),
      let local = g_socket_get_local_address(socket, nil).map({ GObjectRef(owning: $0) }),
      let remote = g_socket_get_remote_address(socket, nil).map({ GObjectRef(owning: $0) })
    else { return }
    g_socket_set_option(socket, Int32(IPPROTO_TCP), TCP_NODELAY, 1, nil)
    g_socket_set_timeout(socket, Self.idleSeconds)
    let key = Self.key(local: local.raw, remote: remote.raw)
    sockets[key] = socket
    whenFinalized(socket) { [weak self] in if self?.sockets[key] == socket { self?.sockets[key] = nil } }
    soup_server_accept_iostream(server.pointer(), connection.pointer(), local.pointer(), remote.pointer(), nil)
  }

  private static func key(local: gpointer, remote: gpointer) -> String {
    [local, remote].map { takeString(g_socket_connectable_to_string(OpaquePointer($0))) ?? "" }.joined(separator: " ")
  }

  private func connectCallbacks() {
    // No route takes a body, and libsoup would otherwise keep one of any size.
    let started: @convention(c) (gpointer?, OpaquePointer?, gpointer?) -> Void = { _, message, _ in
      soup_message_body_set_accumulate(soup_server_message_get_request_body(message), 0)
    }
    g_signal_connect_data(
      server.raw, "request-started", unsafeBitCast(started, to: GCallback.self), nil, nil, GConnectFlags(rawValue: 0))
    let handle: SoupServerCallback = { _, message, path, _, data in
      guard let message, let path else { return }
      nonisolated(unsafe) let reference = GObjectRef(sharing: UnsafeMutableRawPointer(message))
      let (server, route) = (callbackOwner(data, as: HTTPServer.self), String(cString: path))
      ControlActor.assumeIsolated { server.handle(reference, path: route) }
    }
    soup_server_add_handler(server.pointer(), "/", handle, Unmanaged.passRetained(self).toOpaque()) {
      Unmanaged<HTTPServer>.fromOpaque($0!).release()
    }
  }

  private func handle(_ message: GObjectRef, path: String) {
    let request = HTTPRequest(
      method: String(cString: soup_server_message_get_method(message.opaque)), path: path,
      headers: HTTPHeaders(soup_server_message_get_request_headers(message.opaque)))
    switch respond(request) {
    case .content(let status, let type, let body, let headers):
      for (name, value) in headers {
        soup_message_headers_replace(soup_server_message_get_response_headers(message.opaque), name, value)
      }
      soup_server_message_set_status(message.opaque, guint(status), nil)
      soup_server_message_set_response(message.opaque, type, SOUP_MEMORY_COPY, body, gsize(body.count))
    case .webSocket(let largestMessage, let accept):
      upgrade(message, largestMessage: largestMessage, accept: accept)
    }
  }

  private func upgrade(_ message: GObjectRef, largestMessage: Int, accept: @escaping (WebSocket) -> Void) {
    let key = Self.key(
      local: soup_server_message_get_local_address(message.opaque),
      remote: soup_server_message_get_remote_address(message.opaque))
    guard let socket = sockets[key].map({ GObjectRef(sharing: $0) }),
      soup_websocket_server_process_handshake(message.opaque, nil, nil, nil, nil) != 0
    else { return }
    // The message holds this closure, so the closure must not hold the message.
    onSignal("wrote-informational", of: message.raw) { [object = message.raw] in
      let message = GObjectRef(sharing: object)
      guard let stream = soup_server_message_steal_connection(message.opaque) else { return }
      g_socket_set_timeout(socket.pointer(), 0)
      accept(
        WebSocket(ByteStream(GObjectRef(owning: stream), over: socket), isClient: false, largestMessage: largestMessage)
      )
    }
  }
}
