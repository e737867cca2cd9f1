import Basics

/// Someone else in a room.
public struct Participant: Sendable, Equatable {
  /// The name that they joined under.
  public let name: String
  /// Whether they have a stream.
  public var isPublishing: Bool
}

/// Something that has happened in a room.
public enum RoomEvent: Sendable {
  case participantJoined(String)
  case participantLeft(String)
  case participantPublished(String)
  case participantUnpublished(String)
  /// `endpoint` is the publisher's name. It can come before the answer, which `Peer` allows for.
  case iceCandidate(ICECandidate, endpoint: String)
  /// Your own messages come back too.
  case message(String, from: String)
  case mediaError(String)
  case evicted
  case roomClosed
  /// The socket ended. `resume` may bring the session back.
  case disconnected(any Error)
}
