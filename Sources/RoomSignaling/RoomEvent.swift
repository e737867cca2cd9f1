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
  init?(method: String, params: JSONValue) {
    let name = (params["id"] ?? params["name"])?.string
    switch (method, name) {
    case ("participantJoined", let name?): self = .participantJoined(name)
    case ("participantLeft", let name?): self = .participantLeft(name)
    case ("participantPublished", let name?): self = .participantPublished(name)
    case ("participantUnpublished", let name?): self = .participantUnpublished(name)
    case ("participantEvicted", _): self = .evicted
    case ("roomClosed", _): self = .roomClosed
    case ("mediaError", _): self = .mediaError(params["error"]?.string ?? "no reason given")
    case ("iceCandidate", _):
      guard let message = try? params.decoded(as: RoomMessage.Candidate.self) else { return nil }
      self = .iceCandidate(message.ice, endpoint: message.endpointName)
    case ("sendMessage", _):
      guard let text = params["message"]?.string, let user = params["user"]?.string else { return nil }
      self = .message(text, from: user)
    default: return nil
    }
  }
}
