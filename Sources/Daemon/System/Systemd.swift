import Basics
import CSystem
import Glibc
import PeerRuntime

/// Each of these does nothing outside systemd.
enum Systemd {
  static func notify(_ state: String) { sd_notify(0, state) }

  /// The control socket, under socket activation.
  static var passedSocket: Int32? {
    sd_listen_fds(0) > 0 && sd_is_socket_unix(SD_LISTEN_FDS_START, Int32(SOCK_STREAM.rawValue), 1, nil, 0) > 0
      ? SD_LISTEN_FDS_START : nil
  }

  /// If standard error goes to the journal, entries get a priority and the field `PEERD_JOB`.
  static func logToJournal() {
    var status = stat()
    guard fstat(STDERR_FILENO, &status) == 0, environment("JOURNAL_STREAM") == "\(status.st_dev):\(status.st_ino)"
    else { return }
    Log.redirect { level, job, message in
      let priority: Int32 =
        switch level {
        case .debug: LOG_DEBUG
        case .info: LOG_INFO
        case .warning: LOG_WARNING
        case .error: LOG_ERR
        }
      shim_journal_send(priority, job, (job.map { "[\($0)] " } ?? "") + message)
    }
  }

  @ControlActor static func feedWatchdog() async throws {
    var microseconds: UInt64 = 0
    guard sd_watchdog_enabled(0, &microseconds) > 0 else { return }
    while true {
      try await MediaLoop.everyLoopTurns()
      notify("WATCHDOG=1")
      try await Task.sleep(for: .microseconds(microseconds / 3))
    }
  }
}

extension MediaLoop {
  /// Does not return while a loop is stuck.
  static func everyLoopTurns() async throws {
    for loop in pool {
      let turned = Promise<Void>()
      loop.post { turned.succeed(()) }
      try await turned.value
    }
  }
}
