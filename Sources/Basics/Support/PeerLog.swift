/// Where the library's log goes. By default, warnings and errors go to standard error.
public enum PeerLog {
  /// How much a message matters.
  public enum Level: Int, Sendable, Comparable {
    case debug, info, warning, error

    /// Whether the first matters less.
    public static func < (left: Level, right: Level) -> Bool { left.rawValue < right.rawValue }
  }

  /// Sends each message from `level` up to `handler`, in order, with secrets masked.
  ///
  /// It runs on the log's own thread. If it falls 1 MiB behind, messages are dropped and counted.
  public static func redirect(from level: Level = .warning, to handler: @escaping @Sendable (Level, String) -> Void) {
    Log.show(from: level)
    Log.redirect { level, _, message in handler(level, message) }
  }

  /// Waits up to 2 s for the messages so far to be handled.
  public static func flush() { Log.flush() }
}
