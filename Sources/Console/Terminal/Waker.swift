import Glibc
import Synchronization

/// Lets other threads wake the console's thread from its `poll`.
final class Waker: Sendable {
  let readable: Int32
  private let writable: Int32
  private let hasEnded = Atomic(false)

  init() throws(ConsoleError) {
    var pair: [Int32] = [-1, -1]
    guard socketpair(AF_UNIX, Int32(SOCK_STREAM.rawValue | SOCK_NONBLOCK.rawValue), 0, &pair) == 0 else {
      throw ConsoleError("No more files can be opened. Raise the limit with ulimit -n.")
    }
    readable = pair[0]
    writable = pair[1]
  }

  deinit {
    close(readable)
    close(writable)
  }

  var isEnded: Bool { hasEnded.load(ordering: .acquiring) }

  func wake() { _ = write(writable, "!", 1) }

  func end() {
    hasEnded.store(true, ordering: .releasing)
    wake()
  }

  func reset() {
    var bytes = [UInt8](repeating: 0, count: 4096)
    _ = read(readable, &bytes, bytes.count)
  }
}
