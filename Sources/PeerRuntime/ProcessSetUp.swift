import Basics
import CMedia

/// Starts the threads that all jobs share, before jobs can use up the limits on tasks and descriptors.
package func startSharedThreads() async {
  _ = MediaLoop.pool
  CodecPool.startFirstThread
  _ = await SocketWaits.shared
  // The first timer starts the runtime's thread for timers.
  try? await Task.sleep(for: .milliseconds(1))
}

/// Sends GLib's warnings through the log. GLib would write them itself, and wait for the reader.
package func logGLibWarnings() {
  g_log_set_writer_func(
    { level, fields, count, data in
      let isWarning = level.rawValue & (G_LOG_LEVEL_CRITICAL.rawValue | G_LOG_LEVEL_WARNING.rawValue) != 0
      guard isWarning, level.rawValue & G_LOG_FLAG_FATAL.rawValue == 0 else {
        return g_log_writer_default(level, fields, count, data)
      }
      Log.warning(takeString(g_log_writer_format_fields(level, fields, count, 0))?.trimmed ?? "")
      return G_LOG_WRITER_HANDLED
    }, nil, nil)
}
