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
    guard let address = UnixAddress(path) else { throw failure(UnixAddress.rule) }
    let opened = socket(AF_UNIX, Int32(SOCK_STREAM.rawValue), 0)
    // It bounds connecting as well as writing.
    var maxWait = timeval(tv_sec: 5, tv_usec: 0)
    setsockopt(opened, SOL_SOCKET, SO_SNDTIMEO, &maxWait, socklen_t(MemoryLayout<timeval>.size))
    guard address.call(connect, on: opened) else {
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
    var lines = LineSplitter(maxLine: Link.maxMessageSize)
    var chunk = [UInt8](repeating: 0, count: 64 << 10)
    while true {
      let count = Glibc.read(descriptor, &chunk, chunk.count)
      if count < 0, errno == EINTR { continue }
      guard count > 0 else { return count == 0 ? "the other side closed it" : systemMessage(errno) }
      lines.add(chunk[..<count])
      do {
        while let line = try lines.next() { receive(String(decoding: line, as: UTF8.self)) }
      } catch {
        return "a message was too large"
      }
    }
  }
}
