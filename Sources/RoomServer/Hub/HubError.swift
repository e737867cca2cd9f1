import Basics

/// Why the hub refuses something. Each protocol gives it a code of its own.
package enum HubError: DescribedError, Equatable {
  case invalidName
  case nameTaken(user: String, room: String)
  case tooManyRooms(limit: Int)
  case roomFull(limit: Int)
  case unknownUser(String, room: String)
  case notPublishing(user: String)
  case alreadyPublishing
  /// It ended while it was being set up.
  case streamEnded
  case noTracks
  case tooManyStreams(Int)
  case messageTooLong
  case closed
  case forbidden(AccessError)

  package var description: String {
    switch self {
    case .invalidName: "A user's or room's name must have 1 to \(Hub.maxNameBytes) bytes."
    case .nameTaken(let user, let room): "The name \(user.quoted) is taken in the room \(room.quoted)"
    case .tooManyRooms(let limit): "The server has \(limit) rooms, which is its limit"
    case .roomFull(let limit): "The room has \(limit) participants, which is its limit"
    case .unknownUser(let user, let room): "There is no user \(user.quoted) in the room \(room.quoted)."
    case .notPublishing(let user): "\(user.quoted) has no stream that you can receive"
    case .alreadyPublishing: "You are publishing already. Unpublish first."
    case .streamEnded: "The stream ended meanwhile."
    case .noTracks: "The offer sends no \(MediaCodec.allCases.names)."
    case .tooManyStreams(let count):
      "The offer sends \(count) streams, and the limit is \(Hub.maxStreams). Publish the others under another name."
    case .messageTooLong: "A message may have at most \(Hub.maxMessageBytes) bytes."
    case .forbidden(let error): error.description
    case .closed: "The server has stopped."
    }
  }
}
