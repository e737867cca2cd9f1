import Basics
import Glibc

/// A Unix or TCP socket with one message on each line. One thread reads while another writes.
final class LineSocket: Sendable {
  private let descriptor: Int32

  init(path: String) throws(ConsoleError) {
    func failure(_ reason: String) -> ConsoleError {
      ConsoleError(
        "The socket \(path.quoted) cannot be reached (\(reason)). Start the daemon with 'peerd run', or name its "
          + "socket with --socket, or give a server's URL.")
    }
    guard let address = UnixAddress(path) else { throw failure(UnixAddress.rule) }
    let opened = Self.open(family: AF_UNIX)
    guard address.call(connect, on: opened) else {
      defer { close(opened) }
      throw failure(systemMessage(errno))
    }
    descriptor = opened
  }

  /// An IPv6 address is in brackets.
  init(host: String, port: UInt16) throws(ConsoleError) {
    var hints = addrinfo()
    hints.ai_socktype = Int32(SOCK_STREAM.rawValue)
    var first: UnsafeMutablePointer<addrinfo>?
    let status = getaddrinfo(host.filter { $0 != "[" && $0 != "]" }, String(port), &hints, &first)
    defer { freeaddrinfo(first) }
    var reason = String(cString: gai_strerror(status))
    for entry in first.map({ Array(sequence(first: $0.pointee) { $0.ai_next?.pointee }) }) ?? [] {
      let opened = Self.open(family: entry.ai_family)
      if connect(opened, entry.ai_addr, entry.ai_addrlen) == 0 {
        descriptor = opened
        return
      }
      reason = systemMessage(errno == EINPROGRESS ? ETIMEDOUT : errno)
      close(opened)
    }
    throw ConsoleError(
      "\(host.printable):\(port) cannot be reached (\(reason)). Check the address, and that the server runs.")
  }

  private static func open(family: Int32) -> Int32 {
    let opened = socket(family, Int32(SOCK_STREAM.rawValue), 0)
    // It bounds connecting as well as writing.
    var maxWait = timeval(tv_sec: 5, tv_usec: 0)
    setsockopt(opened, SOL_SOCKET, SO_SNDTIMEO, &maxWait, socklen_t(MemoryLayout<timeval>.size))
    return opened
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
