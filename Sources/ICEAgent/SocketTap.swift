import CMedia
import Glibc
import PeerRuntime

/// Shows what waits on an agent's sockets just before libnice reads it, and takes nothing away.
///
/// libnice drops a STUN response to a request that it did not make, so this is the only way to see one. It shows only
/// the first datagram of each socket, so a response can be missed, as if it had been lost.
final class SocketTap {
  private static let maxSockets = 256
  private static let maxBytes = 4096

  private let context: OpaquePointer
  private let onBytes: ([UInt8]) -> Void
  private var source: UnsafeMutablePointer<GSource>?

  /// It costs nothing while it is off.
  var isOn = false {
    didSet { if isOn != oldValue { if isOn { attach() } else { detach() } } }
  }

  init(context: OpaquePointer, onBytes: @escaping ([UInt8]) -> Void) {
    self.context = context
    self.onBytes = onBytes
  }

  deinit { assert(!isOn, "A socket tap was not turned off") }

  private func attach() {
    source = shim_hook_source_new(
      { callbackOwner($0, as: SocketTap.self).peek() }, Unmanaged.passUnretained(self).toOpaque())
    g_source_attach(source, context)
  }

  private func detach() {
    g_source_destroy(source)
    g_source_unref(source)
    source = nil
  }

  /// The sockets come from the context, because libnice before 0.1.22 does not list those of TURN over TCP.
  private func peek() {
    var sockets = [GPollFD](repeating: GPollFD(), count: Self.maxSockets)
    var timeout: gint = 0
    let count = min(Int(g_main_context_query(context, .max, &timeout, &sockets, gint(Self.maxSockets))), sockets.count)
    g_poll(&sockets, guint(count), 0)
    // Looking at a socket that has failed would clear its error before libnice has seen it.
    for socket in sockets.prefix(count) where socket.revents == G_IO_IN.rawValue {
      var bytes = [UInt8](repeating: 0, count: Self.maxBytes)
      let length = recv(socket.fd, &bytes, Self.maxBytes, Int32(MSG_PEEK | MSG_DONTWAIT))
      if length > 0 { onBytes(Array(bytes.prefix(length))) }
    }
  }
}
