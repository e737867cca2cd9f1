import CMedia
import Glibc
import PeerNet
import PeerRuntime

/// The UDP socket of a host candidate, which libnice opens, reads and closes.
struct HostSocket {
  private static let receiveBufferBytes: gint = 1 << 20

  let address: HostAndPort
  private let socket: GObjectRef

  static func all(of agent: GObjectRef, stream: guint, component: guint) -> [HostSocket] {
    guard let sockets = nice_agent_get_sockets(agent.opaque, stream, component) else { return [] }
    defer { g_ptr_array_unref(sockets) }
    return UnsafeBufferPointer(start: sockets.pointee.pdata, count: Int(sockets.pointee.len)).compactMap {
      $0.flatMap { HostSocket(GObjectRef(sharing: $0)) }
    }
  }

  private init?(_ socket: GObjectRef) {
    guard g_socket_get_socket_type(socket.pointer()) == G_SOCKET_TYPE_DATAGRAM,
      let name = g_socket_get_local_address(socket.pointer(), nil)
    else { return nil }
    let local = GObjectRef(owning: name)
    guard let host = takeString(g_inet_address_to_string(g_inet_socket_address_get_address(local.pointer()))) else {
      return nil
    }
    self.socket = socket
    address = HostAndPort(host: host, port: g_inet_socket_address_get_port(local.pointer()))
  }

  /// libnice leaves the default buffer, which one key frame can overflow.
  func enlargeReceiveBuffer() {
    g_socket_set_option(socket.pointer(), SOL_SOCKET, SO_RCVBUF, Self.receiveBufferBytes, nil)
  }

  /// libnice pins a socket to its address's interface, from which neither loopback nor a container can be reached.
  func followRoutingTable() {
    if address.isIPv6 {
      g_socket_set_option(socket.pointer(), gint(IPPROTO_IPV6), IPV6_UNICAST_IF, 0, nil)
    } else {
      g_socket_set_option(socket.pointer(), gint(IPPROTO_IP), IP_UNICAST_IF, 0, nil)
    }
  }

  func hasFamily(of other: HostAndPort) -> Bool { address.isIPv6 == other.isIPv6 }

  /// `destination` is an IP address.
  func send(_ datagram: [UInt8], to destination: HostAndPort) throws(GLibError) {
    guard let name = g_inet_socket_address_new_from_string(destination.host, guint(destination.port)) else { return }
    let target = GObjectRef(owning: name)
    let bytes = datagram.map(gchar.init(bitPattern:))
    try withGError { g_socket_send_to(socket.pointer(), target.pointer(), bytes, gsize(bytes.count), nil, $0) }
  }
}

extension HostAndPort {
  fileprivate var isIPv6: Bool { host.contains(":") }
}
