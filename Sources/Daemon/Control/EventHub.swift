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
    let (method, params) = (notification.method, notification.params)
    for client in clients where client === owner || client.wants(method, job: params["id"]?.string) {
      client.notify(method, params: params)
    }
  }

  /// For a recorder's thread. The control thread runs tasks in the order in which they were made.
  nonisolated func reporter(job: String? = nil, connection: String? = nil, owner: ControlClient? = nil)
    -> @Sendable (Recording.Event) -> Void
  {
    { [weak owner] event in
      var file = RecordedFile(id: job, connectionId: connection, path: "")
      let wrap: @Sendable (RecordedFile) -> ControlAPINotification
      switch event {
      case .opened(let path, let user): (file.path, file.user, wrap) = (path, user, { .fileOpened($0) })
      case .deleted(let path): (file.path, wrap) = (path, { .fileDeleted($0) })
      case .closed(let path, let user, let duration, let bytes):
        (file.path, file.user, wrap) = (path, user, { .fileClosed($0) })
        (file.seconds, file.bytes) = (duration.inSeconds.rounded(places: 3), Int64(bytes))
        Log.info("Finished \(path) (\(duration.clockText)).")
      }
      Task { @ControlActor [notification = wrap(file), owner] in self.send(notification, owner: owner) }
    }
  }
}
