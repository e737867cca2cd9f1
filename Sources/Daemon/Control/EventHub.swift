import Basics
import Interfaces
import PeerJobs
import PeerRuntime

/// Hands notifications to the clients that want them.
@ControlActor
final class EventHub {
  var clients: [ControlClient] = []

  func send(_ notification: ControlAPINotification, owner: ControlClient? = nil) {
    guard !clients.isEmpty else { return }
    let method = notification.method
    let params = notification.params
    for client in clients where client === owner || client.wants(method, job: params["id"]?.string) {
      client.notify(method, params: params)
    }
  }

  /// For a recorder's thread. The control thread runs tasks in the order in which they were made.
  nonisolated func reporter(job: String? = nil, connection: String? = nil, owner: ControlClient? = nil)
    -> @Sendable (Recording.Event) -> Void
  {
    { [weak owner] event in
      let notification: ControlAPINotification
      switch event {
      case .opened(let path, let user):
        notification = .fileOpened(RecordedFile(id: job, connectionId: connection, path: path, user: user))
      case .deleted(let path):
        notification = .fileDeleted(RecordedFile(id: job, connectionId: connection, path: path))
      case .closed(let path, let user, let duration, let bytes):
        var file = RecordedFile(id: job, connectionId: connection, path: path, user: user)
        file.seconds = duration.inSeconds.rounded(places: 3)
        file.bytes = Int64(bytes)
        notification = .fileClosed(file)
        Log.info("Finished \(path) (\(duration.clockText)).")
      }
      Task { @ControlActor [owner] in self.send(notification, owner: owner) }
    }
  }
}
