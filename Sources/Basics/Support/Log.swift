import Glibc
import Synchronization

/// Lines for a person, on standard error. It also owns the live status line, so that the two never mix.
///
/// No call waits for the reader, except `flush`.
package enum Log {
  package typealias Level = PeerLog.Level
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
  private static let maxBacklog = 1 << 20
  private static let maxFlushWait = Duration.seconds(2)

  /// Whatever else goes to the same place as standard error uses this too, and so keeps its order.
  package static let queue = {
    atexit { Log.flush() }
    return WriteQueue(name: "log") { count in
      emit(.warning, job: nil, "\(count) lines of the log were dropped, because they could not be written in time.")
    }
  }()

  package static func show(from level: Level) { state.withLock { $0.threshold = level } }

  /// Sends messages there, in place of standard error.
  package static func redirect(to sink: @escaping Sink) { state.withLock { $0.sink = sink } }

  package static func debug(_ message: @autoclosure () -> String) { write(.debug, message) }
  package static func info(_ message: @autoclosure () -> String) { write(.info, message) }
  package static func warning(_ message: @autoclosure () -> String) { write(.warning, message) }
  package static func error(_ message: @autoclosure () -> String) { write(.error, message) }

  /// Replaces the live line at the foot of the terminal. An empty text removes it.
  package static func setStatus(_ text: String) {
    let text = text.printable
    queue.add(size: text.utf8.count, maxBacklog: maxBacklog) {
      let previous = state.withLock { state in
        defer { state.status = text }
        return state.status
      }
      if !text.isEmpty || !previous.isEmpty { writeAll(clearLine + text, to: STDERR_FILENO) }
      return true
    }
  }

  /// Writes the text as it is, after the lines that came before it.
  package static func verbatim(_ text: String) {
    setStatus("")
    queue.add(size: text.utf8.count, maxBacklog: .max) { writeAll(text, to: STDERR_FILENO) }
  }

  /// Waits a short time for the queued lines to be written. Call it before `_exit`.
  package static func flush() { queue.flush(until: .now + maxFlushWait) }

  private static func write(_ level: Level, _ message: () -> String) {
    guard state.withLock({ level >= $0.threshold }) else { return }
    let text = Secrets.mask(message()).printable
    queue.add(size: text.utf8.count, maxBacklog: maxBacklog) { [job] in emit(level, job: job, text) }
  }

  private static func emit(_ level: Level, job: String?, _ text: String) -> Bool {
    let (sink, status) = state.withLock { ($0.sink, $0.status) }
    if let sink {
      sink(level, job, text)
      return true
    }
    let levelLabel = level >= .warning ? "\(level): " : ""
    let jobLabel = job.map { "[\($0)] " } ?? ""
    let line = levelLabel + jobLabel + text + "\n"
    return writeAll((status.isEmpty ? "" : clearLine) + line + status, to: STDERR_FILENO)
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
