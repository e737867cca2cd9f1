import Basics
import Interfaces

public struct Participant: Sendable, Equatable {
  public let name: String
  public var isPublishing: Bool
}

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

  /// Nil for a notification that is unknown or malformed.
  init?(method: String, params: JSONValue?) {
    guard let notification = try? RoomAPINotification(method: method, params: params) else { return nil }
    self =
      switch notification {
      case .participantJoined(let user): .participantJoined(user.id)
      case .participantLeft(let user): .participantLeft(user.name)
      case .participantPublished(let member): .participantPublished(member.id)
      case .participantUnpublished(let user): .participantUnpublished(user.name)
      case .participantEvicted: .evicted
      case .roomClosed: .roomClosed
      case .mediaError(let report): .mediaError(report.error ?? "no reason given")
      case .iceCandidate(let candidate): .iceCandidate(candidate.ice, endpoint: candidate.endpointName)
      case .sendMessage(let chat): .message(chat.message, from: chat.user)
      }
  }
}
