import Basics
import Interfaces
import PeerRPC

/// Why a Room server has refused a request, or cannot be used.
public enum RoomError: DescribedError, Sendable, Equatable {
  case underscoreInName(String)
  case emptyName
  case refused(method: String, JSONRPCError)
  case malformedReply(method: String)
  case tooManyParticipants(limit: Int)
  case evicted
  case roomClosed(String)
  case mediaError(String)
  case streamEnded(user: String)

  /// The server's code, if it refused a request with one that Kurento defines.
  public var code: RoomErrorCode? {
    if case .refused(_, let error) = self { RoomErrorCode(rawValue: error.code) } else { nil }
  }

  /// What went wrong, for a person to read.
  public var description: String {
    switch self {
    case .underscoreInName(let name):
      "The user name \(name.quoted) has an underscore. Kurento cuts stream names at the first one, so nobody could "
        + "watch this user. Use \(String(name.map { $0 == "_" ? "-" : $0 }).quoted)."
    case .emptyName: "The user name or the room name is empty. Give both."
    case .refused(let method, let error):
      "The server refused \(method): \(error). \(code?.advice ?? "Check the server's log.")"
    case .malformedReply(let method):
      "The reply to \(method) is not what Kurento Room sends. Check that the URL is a Room server's."
    case .tooManyParticipants(let limit): "The room has more than \(limit) participants. Split it."
    case .evicted: "The server evicted this user from the room. Ask its operator why before joining again."
    case .roomClosed(let room): "The server closed the room \(room.quoted). Join again to open a new one."
    case .mediaError(let text): "The media server failed: \(text.excerpt(300)). Check its log."
    case .streamEnded(let user): "\(user.quoted) stopped publishing. Subscribe again when the stream is back."
    }
  }
}

extension RoomErrorCode {
  fileprivate var advice: String? {
    switch self {
    case .nameTaken:
      "Choose another name with \(option("user", swift: "Seat.user")), or wait 10 s if that session has just died."
    case .userNotFound, .userClosed: "Check the user's name, and that they are still in the room."
    case .notStreaming: "Wait until that user publishes."
    case .roomNotFound, .roomClosed, .reconnection: "Join the room again."
    case .cannotCreateRoom, .media, .endpoint, .webRTCEndpoint, .rtpEndpoint:
      "Check that its media server is up and has room."
    case .sdp: "Check that the server has the offered codecs, and that this stream is not negotiated already."
    case .transportResponse, .transportRequest, .transport: "Check that the server speaks Kurento Room 6."
    case .uncaughtException, .user, .room, .notAWebEndpoint, .mute, .other: nil
    }
  }
}
