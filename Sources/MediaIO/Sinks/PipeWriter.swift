import Basics
import Glibc

/// Standard output or a named pipe, open for writing.
final class PipeWriter {
  private static let pollInterval = Duration.milliseconds(100)

  let name: String
  /// Why the last write failed.
  private(set) var failure: SinkError?
  private let descriptor: Int32
  private let interrupter: Interrupter

  /// Nil is standard output. A named pipe is waited on until it has a reader, after a call of `whenUnread`.
  init(path: String?, interrupter: Interrupter, whenUnread: () -> Void) throws(SinkError) {
    self.interrupter = interrupter
    guard let path else {
      guard isatty(STDOUT_FILENO) == 0 else { throw .isTerminal }
      name = Sink.standardOutput.description
      descriptor = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0)
      return
    }
    name = path
    var opened = try Self.openIfRead(path)
    if opened == nil { whenUnread() }
    while opened == nil, interrupter.sleep(until: .now + Self.pollInterval) { opened = try Self.openIfRead(path) }
    guard let opened else { throw .cannotWrite(name: path, errno: ECANCELED) }
    descriptor = opened
  }

  deinit { close(descriptor) }

  /// Waits for the reader for as long as it takes. On false, `failure` says why.
  func write(_ bytes: UnsafeRawBufferPointer) -> Bool {
    var rest = bytes[...]
    while !rest.isEmpty {
      let written = Glibc.write(descriptor, UnsafeRawBufferPointer(rebasing: rest).baseAddress, rest.count)
      let code = errno
      rest = rest.dropFirst(max(0, written))
      guard written < 0, code != EINTR else { continue }
      guard code == EAGAIN, interrupter.wait(for: POLLOUT, on: descriptor) else {
        failure = code == EPIPE ? .readerLeft(name: name) : .cannotWrite(name: name, errno: code)
        return false
      }
    }
    return true
  }

  private static func openIfRead(_ path: String) throws(SinkError) -> Int32? {
    try FileCalls.watch(path) { () throws(SinkError) in
      var status = stat()
      guard stat(path, &status) == 0, status.st_mode & S_IFMT == S_IFIFO else { throw .notAPipe(path: path) }
      let descriptor = open(path, O_WRONLY | O_NONBLOCK | O_CLOEXEC)
      guard descriptor >= 0 || errno == ENXIO else { throw .cannotWrite(name: path, errno: errno) }
      return descriptor >= 0 ? descriptor : nil
    }
  }
}
