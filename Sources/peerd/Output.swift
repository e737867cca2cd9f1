import Basics
import Glibc

/// Results, on standard output. No call waits for the reader, except `exit`.
struct Output: Sendable {
  private static let maxBacklog = 16 << 20

  /// On a terminal, or after `2>&1`, results and the log stay in order.
  private static let queue =
    goesWithLog
    ? Log.queue
    : WriteQueue(name: "output") { count in
      Log.warning("\(count) lines of output were dropped, because they could not be written in time.")
      return true
    }

  private static var goesWithLog: Bool {
    var output = stat()
    var log = stat()
    return fstat(STDOUT_FILENO, &output) == 0 && fstat(STDERR_FILENO, &log) == 0
      && (output.st_dev, output.st_ino) == (log.st_dev, log.st_ino)
  }

  let isJSON: Bool

  func result(json: JSONValue, text: String?) {
    if let line = isJSON ? json.description : text { Self.line(line) }
  }

  /// With `--json`, prints the status every second while `body` runs, and once more when it has ended well.
  func reporting(
    _ status: @escaping @Sendable (_ event: String) async -> JSONValue, while body: () async throws -> Void
  )
    async throws
  {
    let reports = Task {
      while isJSON {
        try await Task.sleep(for: .seconds(1))
        result(json: await status("status"), text: nil)
      }
    }
    defer { reports.cancel() }
    try await body()
    reports.cancel()
    _ = await reports.result
    result(json: await status("ended"), text: nil)
  }

  static func line(_ text: String) {
    Log.setStatus("")
    queue.add(size: text.utf8.count, maxBacklog: maxBacklog) {
      // A reader such as `head` has left on purpose.
      writeAll(text + "\n", to: STDOUT_FILENO) || errno == EPIPE
    }
  }

  /// Ends the process once the results have been taken. After a signal to stop, it waits for that only briefly.
  static func exit(_ status: Int32) -> Never {
    while !queue.flush(until: .now + .seconds(2)), !Signals.isTerminating {}
    Log.flush()
    // Not `exit`, whose handlers would free the libraries' state under threads that are still running.
    _exit(status)
  }

  static func table(_ rows: [[String]]) -> String {
    let rows = rows.map { $0.map(\.printable) }
    func width(_ column: Int) -> Int { rows.filter { column < $0.count - 1 }.map { $0[column].count }.max() ?? 0 }
    return rows.map { row in
      row.enumerated().map { $0 == row.count - 1 ? $1 : $1.padded(to: width($0) + 2) }.joined()
    }.joined(separator: "\n")
  }

  /// Keeps one live line on a terminal while `body` runs.
  static func showing(_ line: @escaping @Sendable () async -> String, while body: () async throws -> Void)
    async rethrows
  {
    guard isatty(STDERR_FILENO) == 1 else { return try await body() }
    let updates = Task {
      defer { Log.setStatus("") }
      while true {
        Log.setStatus(String(await line().prefix((terminalWidth(of: STDERR_FILENO) ?? 80) - 1)))
        try await Task.sleep(for: .milliseconds(500))
      }
    }
    let stop: @Sendable () async -> Void = {
      updates.cancel()
      _ = await updates.result
    }
    try await withCleanUp(stop, body)
  }
}
