import Basics
import CMedia
import Glibc
import PeerRuntime

/// A listening TCP socket that outlives failed accepts.
@ControlActor
package final class Listener {
  /// With the port that the system chose, if port 0 was asked for.
  package let address: HostAndPort
  private let listener = GObjectRef(owning: g_socket_listener_new())
  private var acceptor: Task<Void, any Error>?

  package init(on requested: HostAndPort) throws(NetworkError) {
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
  }

  /// Takes over a socket of any family that is listening already.
  init(adopting descriptor: Int32) throws(GLibError) {
    address = HostAndPort(host: "", port: 0)
    let socket = GObjectRef(owning: try withGError { g_socket_new_from_fd(descriptor, $0) }!)
    try withGError { [listener] in g_socket_listener_add_socket(listener.pointer(), socket.pointer(), nil, $0) }
  }

  /// Hands each connection over as a descriptor.
  package func start(passingTo adopt: @escaping (Int32) -> Void) { start { Self.pass($0, to: adopt) } }

  static func pass(_ connection: GObjectRef, to adopt: (Int32) -> Void) {
    let copy = fcntl(g_socket_get_fd(g_socket_connection_get_socket(connection.pointer())), F_DUPFD_CLOEXEC, 0)
    if copy >= 0 { adopt(copy) }
  }

  /// A connection that `serve` does not keep is closed.
  func start(_ serve: @escaping @ControlActor (GObjectRef) -> Void) {
    acceptor = Task {
      while true {
        do {
          let connection = try await awaitGIO {
            g_socket_listener_accept_async(listener.pointer(), $0.cancellable, $0.callback, $0.data)
          } finish: {
            g_socket_listener_accept_finish(listener.pointer(), $0, nil, $1)
          }
          guard let connection = connection.map({ GObjectRef(owning: $0) }) else { continue }
          g_socket_set_option(
            g_socket_connection_get_socket(connection.pointer()), Int32(IPPROTO_TCP), TCP_NODELAY, 1, nil)
          serve(connection)
        } catch let error as GLibError {
          Log.debug("A connection could not be accepted: \(error)")
          try await Task.sleep(for: .milliseconds(100))
        }
      }
    }
  }

  package func close() async {
    acceptor?.cancel()
    _ = await acceptor.take()?.result
    g_socket_listener_close(listener.pointer())
  }
}
