import Basics
import Glibc

/// A Unix socket with one message on each line. One thread reads while another writes.
final class LineSocket: Sendable {
  private let descriptor: Int32

  init(path: String) throws(ConsoleError) {
    func failure(_ reason: String) -> ConsoleError {
      ConsoleError(
        "The socket \(path.quoted) cannot be reached (\(reason)). Start the daemon with 'peerd run', or name its "
          + "socket with --socket, or give a server's URL.")
    }
    var address = sockaddr_un()
    address.sun_family = sa_family_t(AF_UNIX)
    guard (1..<MemoryLayout.size(ofValue: address.sun_path)).contains(path.utf8.count), !path.utf8.contains(0) else {
      throw failure("a socket's path has from 1 to 107 bytes")
    }
    withUnsafeMutableBytes(of: &address.sun_path) { $0.copyBytes(from: path.utf8) }
    let opened = socket(AF_UNIX, Int32(SOCK_STREAM.rawValue), 0)
    // It bounds connecting as well as writing.
    var patience = timeval(tv_sec: 5, tv_usec: 0)
    setsockopt(opened, SOL_SOCKET, SO_SNDTIMEO, &patience, socklen_t(MemoryLayout<timeval>.size))
    let status = withUnsafeBytes(of: address) {
      connect(opened, $0.baseAddress?.assumingMemoryBound(to: sockaddr.self), socklen_t($0.count))
    }
    guard status == 0 else {
      defer { close(opened) }
      throw failure(systemMessage(errno))
    }
    descriptor = opened
  }

  deinit { close(descriptor) }

  /// After a failure it shuts down, since half a line would garble the next.
  func send(_ text: String) {
    if !writeAll(text + "\n", to: descriptor) { shutDown() }
  }

  func shutDown() { shutdown(descriptor, Int32(SHUT_RDWR)) }

  /// Hands over each line, and returns why there are no more.
  func read(_ receive: (String) -> Void) -> String {
    defer { shutDown() }
    var (unread, chunk) = ([UInt8](), [UInt8](repeating: 0, count: 64 << 10))
    while unread.count <= Link.largestMessage {
      let count = Glibc.read(descriptor, &chunk, chunk.count)
      if count < 0, errno == EINTR { continue }
      guard count > 0 else { return count == 0 ? "the other side closed it" : systemMessage(errno) }
      var rest = chunk[..<count]
      while let end = rest.firstIndex(of: 0x0A) {
        receive(String(decoding: unread + rest[..<end], as: UTF8.self))
        (unread, rest) = ([], rest[(end + 1)...])
      }
      unread += rest
    }
    return "a message was too large"
  }
}
