import PeerCore
import PeerNet
import SDP

/// What a WHIP or WHEP client is told when its request fails.
package struct WHIPRefusal: Error {
  package let status: Int
  package let reason: String

  init(_ status: Int, _ reason: String) {
    self.status = status
    self.reason = reason
  }

  package init(_ error: any Error) {
    switch error {
    case let refusal as WHIPRefusal: self = refusal
    case let error as AccessError: self.init(error.httpStatus, error.description)
    case let error as HubError: self.init(error.httpStatus, error.description)
    case SDPError.noCommonMedia, ConnectionError.notConnected, ConnectionError.cannotRenegotiate:
      self.init(422, "\(error)")
    default: self.init(error is SDPError ? 400 : 503, "\(error)")
    }
  }

  var response: HTTPResponse {
    .text(status: status, reason).adding(status == 401 ? ["WWW-Authenticate": "Bearer"] : [:])
  }
}

extension HubError {
  fileprivate var httpStatus: Int {
    switch self {
    case .invalidName, .messageTooLong: 400
    case .forbidden(let error): error.httpStatus
    case .unknownUser, .notPublishing, .streamEnded: 404
    case .nameTaken, .alreadyPublishing: 409
    case .noTracks, .tooManyStreams: 422
    case .tooManyRooms, .roomFull, .closed: 503
    }
  }
}
