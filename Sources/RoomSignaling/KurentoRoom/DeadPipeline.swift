import Basics

/// After its media server restarts, Kurento Room keeps a room's dead pipeline for as long as anyone stays in the room.
/// It tells nobody, and only fails each new offer. The cure is for everyone to be out at the same moment.
package enum DeadPipeline: DescribedError {
  /// The server has failed this client's own offer.
  case found(room: String)
  /// Someone else left as a publisher would whose offer failed.
  case suspected(room: String)

  package var isOnlySuspected: Bool { if case .suspected = self { true } else { false } }

  /// How long to stay out of the room. Subscribers return first, so that they miss nothing.
  package var pause: Duration { isOnlySuspected ? .milliseconds(500) : .seconds(1) }

  package var description: String {
    switch self {
    case .found(let room):
      "The room \(room.quoted) has lost its media pipeline, as happens when Kurento's media server restarts. "
        + "It gets a new one once everyone has left it, viewers too."
    case .suspected(let room):
      "Someone left the room \(room.quoted) without publishing. In case its media server has restarted, "
        + "this user leaves for a moment too, so that Kurento can renew the room."
    }
  }
}

extension RoomError {
  /// Room passes on the media server's "object not found" only in the text of a Java exception.
  var meansDeadPipeline: Bool {
    guard case .refused(_, let error) = self else { return false }
    return error.message.contains("Code:40101") && error.message.contains("MediaPipeline")
  }
}
