import Basics
import Glibc

/// Results, on standard output.
struct Output: Sendable {
  let isJSON: Bool

  func result(json: JSONValue, text: String?) {
    if let line = isJSON ? json.description : text { Self.line(line) }
  }

  static func line(_ text: String) {
    Log.setStatus("")
    writeAll(text + "\n", to: STDOUT_FILENO)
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
        var window = winsize()
        let hasWidth = ioctl(STDERR_FILENO, UInt(TIOCGWINSZ), &window) == 0 && window.ws_col > 1
        Log.setStatus(String(await line().prefix(hasWidth ? Int(window.ws_col) - 1 : 79)))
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
