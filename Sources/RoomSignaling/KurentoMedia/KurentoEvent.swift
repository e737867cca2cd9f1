import Basics
import Interfaces

/// What a session's observers hear: the server's events, and what becomes of the session.
enum KurentoEvent {
  case created(KurentoID)
  case destroyed(KurentoID)
  case candidate(ICECandidate, of: KurentoID)
  case mediaError(String, of: KurentoID)
  /// The session is on a new socket, and has missed the events in between.
  case resumed
  case lost(any Error)

  /// The types that can be subscribed to.
  enum Name: String {
    case objectCreated = "ObjectCreated"
    case objectDestroyed = "ObjectDestroyed"
    case candidateFound = "IceCandidateFound"
    case error = "Error"
  }

  static let maxTextLength = 2048

  /// Nil for a notification that is unknown, malformed or too large to keep.
  init?(method: String, params: JSONValue?) {
    guard case .onEvent(let notification) = try? KurentoAPINotification(method: method, params: params),
      let source = KurentoID(.string(notification.value.object))
    else { return nil }
    let data = notification.value.data
    switch Name(rawValue: notification.value.type) {
    case .objectCreated:
      guard let object = KurentoID(data["object"]) else { return nil }
      self = .created(object)
    case .objectDestroyed:
      guard let object = KurentoID(data["objectId"]) else { return nil }
      self = .destroyed(object)
    case .candidateFound:
      guard let found = try? KurentoCandidate(decoding: data["candidate"] ?? .null),
        found.candidate.utf8.count + found.sdpMid.utf8.count <= Self.maxTextLength
      else { return nil }
      let candidate = ICECandidate(
        candidate: found.candidate, sdpMid: found.sdpMid, sdpMLineIndex: Int(found.sdpMLineIndex))
      self = .candidate(candidate, of: source)
    case .error:
      self = .mediaError(data["description"]?.string?.excerpt(Self.maxTextLength) ?? "no reason given", of: source)
    case nil: return nil
    }
  }
}
