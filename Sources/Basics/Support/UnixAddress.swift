import Glibc

/// The path of a Unix socket, as the system takes it.
package struct UnixAddress {
  package static let rule = "a socket's path has from 1 to 107 bytes"

  private var address = sockaddr_un()

  /// Nil for a path that breaks the rule. Cut short, it would name another socket.
  package init?(_ path: String) {
    guard (1..<MemoryLayout.size(ofValue: address.sun_path)).contains(path.utf8.count), !path.utf8.contains(0) else {
      return nil
    }
    address.sun_family = sa_family_t(AF_UNIX)
    withUnsafeMutableBytes(of: &address.sun_path) { $0.copyBytes(from: path.utf8) }
  }

  /// `function` is `connect` or `bind`. On false, `errno` says why.
  package func call(_ function: (Int32, UnsafePointer<sockaddr>?, socklen_t) -> Int32, on socket: Int32) -> Bool {
    withUnsafeBytes(of: address) {
      function(socket, $0.baseAddress?.assumingMemoryBound(to: sockaddr.self), socklen_t($0.count)) == 0
    }
  }
}
