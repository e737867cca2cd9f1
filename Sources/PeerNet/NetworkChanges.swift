import Basics
import CMedia
import Glibc
import PeerRuntime
import Synchronization

/// Tells when this machine's addresses or routes change, as the kernel announces it (rtnetlink(7)).
package enum NetworkChanges {
  /// The handler is called for as long as this lives.
  package final class Watch: Sendable {
    fileprivate init() {}
    deinit { handlers.withLock { $0[ObjectIdentifier(self)] = nil } }
  }

  private static let handlers = Mutex<[ObjectIdentifier: @Sendable () -> Void]>([:])
  private static let listening: Void = { Task { await listen() } }()

  /// `handler` runs on the control thread.
  package static func watch(_ handler: @escaping @Sendable () -> Void) -> Watch {
    listening
    let watch = Watch()
    handlers.withLock { $0[ObjectIdentifier(watch)] = handler }
    return watch
  }

  /// Whether a socket's own address is gone, while another one leads to `peer`.
  ///
  /// With no other way, the address may yet come back, as after a cable has been out for a moment.
  package static func hasMoved(_ descriptor: Int32, towards peer: sockaddr_storage? = nil) -> Bool {
    var own = sockaddr_storage()
    var far = peer ?? sockaddr_storage()
    guard shim_own_address(descriptor, &own) == 0, peer != nil || shim_peer_address(descriptor, &far) == 0 else {
      return false
    }
    let trial = socket(Int32(own.ss_family), Int32(SOCK_DGRAM.rawValue | SOCK_CLOEXEC.rawValue), 0)
    guard trial >= 0 else { return false }
    defer { close(trial) }
    shim_set_port(&own, 0)
    // Connecting a UDP socket only looks the route up.
    return shim_bind(trial, &own) != 0 && errno == EADDRNOTAVAIL && shim_connect(trial, &far) == 0
  }

  @ControlActor
  private static func listen() {
    let descriptor = shim_open_route_announcements()
    guard descriptor >= 0 else {
      return Log.warning(
        "A change of this machine's address will be noticed late: \(String(cString: strerror(errno))).")
    }
    let onReadable: GUnixFDSourceFunc = { descriptor, _, _ in
      // What has changed does not matter, and reading one byte discards a whole message.
      var byte = UInt8(0)
      while recv(descriptor, &byte, 1, Int32(MSG_DONTWAIT)) >= 0 || errno == ENOBUFS {}
      for handler in NetworkChanges.handlers.withLock({ Array($0.values) }) { handler() }
      return 1
    }
    shim_watch_descriptor(descriptor, onReadable)
  }
}
