import Basics
import Interfaces
import PeerRPC
import SDP

extension JSONRPCError {
  package static let noCustomRequests = JSONRPCError(.uncaughtException, "This server has no custom requests.")

  init(_ code: RoomErrorCode, _ message: String) { self.init(code: code.rawValue, message: message) }
  init(tree code: TreeErrorCode, _ message: String) { self.init(code: code.rawValue, message: message) }

  /// What a Room client is told.
  package init(roomRefusal error: any Error) {
    switch error {
    case let error as JSONRPCError: self = error
    case let error as AccessError: self.init(roomRefusal: HubError.forbidden(error))
    case let error as HubError: self.init(error.roomCode, error.description)
    case DispatchError.invalidParams: self.init(.transportRequest, "\(error)")
    case let error as DispatchError: self.init(code: error.code, message: error.description)
    case is SDPError: self.init(.sdp, "\(error)")
    default: self.init(.media, "\(error)")
    }
  }

  /// What a Tree client is told.
  package init(treeRefusal error: any Error) {
    self.init(tree: error is DispatchError ? .request : .tree, (error as? JSONRPCError)?.message ?? "\(error)")
  }
}

extension HubError {
  fileprivate var roomCode: RoomErrorCode {
    switch self {
    case .invalidName, .messageTooLong: .transportRequest
    case .nameTaken: .nameTaken
    case .tooManyRooms: .cannotCreateRoom
    case .roomFull: .room
    case .unknownUser: .userNotFound
    case .notPublishing, .streamEnded: .notStreaming
    case .alreadyPublishing: .uncaughtException
    case .noTracks, .tooManyStreams: .sdp
    case .closed: .roomClosed
    case .forbidden: .user
    }
  }
}
