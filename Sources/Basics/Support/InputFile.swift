import Glibc

/// A file that a user named, open for reading. It may turn out to be a pipe or a device, which must not hang peerd.
package final class InputFile {
  package enum Failure: DescribedError, Equatable {
    case system(Int32)
    case tooLarge(limit: Int)
    case stalled
    case notText
    case noProcFileSystem

    package var description: String {
      switch self {
      case .system(let code): systemMessage(code)
      case .tooLarge(let limit): "it is larger than " + (limit < 1 << 20 ? "\(limit >> 10) KiB" : "\(limit >> 20) MiB")
      case .stalled: "it did not end within \(InputFile.maxWait.spoken)"
      case .notText: "it is not text in UTF-8"
      case .noProcFileSystem: "/proc is not mounted"
      }
    }
  }

  private static let maxWait = Duration.seconds(5)
  private static let maxChunk = 64 << 10

  package let descriptor: Int32
  /// Nil unless it is an ordinary file.
  package let size: Int?
  /// The same by every path to the file.
  package let identity: String

  package init(_ path: String) throws(Failure) {
    guard !path.utf8.contains(0) else { throw .system(ENOENT) }
    // Without O_NONBLOCK, opening a named pipe would wait for a writer.
    let opened = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC)
    guard opened >= 0 else { throw .system(errno) }
    var status = stat()
    fstat(opened, &status)
    descriptor = opened
    identity = "\(status.st_dev):\(status.st_ino)"
    size = status.st_mode & S_IFMT == S_IFREG ? status.st_size : nil
  }

  deinit { close(descriptor) }

  package func text(atMost limit: Int) throws(Failure) -> String { try decodeText(contents(atMost: limit)) }

  package func contents(atMost limit: Int) throws(Failure) -> [UInt8] {
    var bytes: [UInt8] = []
    var chunk = [UInt8](repeating: 0, count: min(limit + 1, Self.maxChunk))
    let deadline = Instant.now + Self.maxWait
    while case let count = read(descriptor, &chunk, chunk.count), count != 0 {
      if count < 0 {
        guard errno == EAGAIN || errno == EINTR else { throw .system(errno) }
        var readable = pollfd(fd: descriptor, events: Int16(POLLIN), revents: 0)
        guard poll(&readable, 1, Int32(max(0, (deadline - .now).inMilliseconds))) != 0 else { throw .stalled }
      }
      bytes += chunk[..<max(count, 0)]
      guard bytes.count <= limit else { throw .tooLarge(limit: limit) }
    }
    return bytes
  }
}
