import Glibc
import Synchronization

/// Lines for a person, on standard error. It also owns the live status line, so that the two never garble each other.
package enum Log {
  package enum Level: Int, Sendable {
    case debug, info, warning, error
  }

  package typealias Sink = @Sendable (Level, _ job: String?, _ message: String) -> Void

  /// The daemon's job that this task or thread works for.
  @TaskLocal package static var job: String?

  private struct State {
    var threshold = Level.warning
    var status = ""
    var sink: Sink?
  }

  private static let state = Mutex(State())
  private static let clearLine = "\r\u{1B}[K"

  package static func show(from level: Level) { state.withLock { $0.threshold = level } }

  /// Sends messages there, in place of standard error.
  package static func redirect(to sink: @escaping Sink) { state.withLock { $0.sink = sink } }

  package static func debug(_ message: @autoclosure () -> String) { write(.debug, message) }
  package static func info(_ message: @autoclosure () -> String) { write(.info, message) }
  package static func warning(_ message: @autoclosure () -> String) { write(.warning, message) }
  package static func error(_ message: @autoclosure () -> String) { write(.error, message) }

  /// Replaces the live line at the foot of the terminal. An empty text removes it.
  package static func setStatus(_ text: String) {
    state.withLock { state in
      if !text.isEmpty || !state.status.isEmpty { writeAll(clearLine + text.printable, to: STDERR_FILENO) }
      state.status = text.printable
    }
  }

  private static func write(_ level: Level, _ message: () -> String) {
    guard state.withLock({ level.rawValue >= $0.threshold.rawValue }) else { return }
    let text = Secrets.mask(message()).printable
    if let sink = state.withLock({ $0.sink }) { return sink(level, job, text) }
    let line =
      (level.rawValue >= Level.warning.rawValue ? "\(level): " : "") + (job.map { "[\($0)] " } ?? "") + text + "\n"
    _ = state.withLock { writeAll(($0.status.isEmpty ? "" : clearLine) + line + $0.status, to: STDERR_FILENO) }
  }
}

/// Writes without buffering. On false, `errno` says why.
package func writeAll(_ bytes: UnsafeRawBufferPointer, to descriptor: Int32) -> Bool {
  var done = 0
  while let start = bytes.baseAddress, done < bytes.count {
    let written = Glibc.write(descriptor, start + done, bytes.count - done)
    if written < 0 && errno != EINTR { return false }
    done += max(written, 0)
  }
  return true
}

@discardableResult
package func writeAll(_ text: String, to descriptor: Int32) -> Bool {
  Array(text.utf8).withUnsafeBytes { writeAll($0, to: descriptor) }
}
