import Basics
import Interfaces
import PeerRPC

/// What can go wrong at Kurento Media Server.
package enum KurentoError: DescribedError, Equatable {
  case notAMediaServer(url: String, reason: String)
  case refused(operation: String, JSONRPCError)
  case malformedReply(operation: String)
  case tooManyPipelines(limit: Int)
  case roomNotAgreed(String)
  case nameTaken(String)
  case noSuchElement(String)
  case notAnElement(type: String)
  case takesNoMedia(type: String)
  case givesNoMedia(type: String)

  var code: KurentoErrorCode? {
    if case .refused(_, let error) = self { KurentoErrorCode(rawValue: error.code) } else { nil }
  }

  package var description: String {
    let element = option("element", swift: "Seat.element")
    return switch self {
    case .notAMediaServer(let url, let reason):
      "\(url) does not answer as Kurento Media Server does: \(reason). Its URL is like kurento+ws://HOST:8888/kurento."
    case .refused(let operation, let error): "Kurento refused \(operation): \(error). \(advice)"
    case .malformedReply(let operation):
      "The reply to \(operation) is not what Kurento Media Server sends. Check that the server is Kurento 7."
    case .tooManyPipelines(let limit):
      "The server has more than \(limit) pipelines, which is too many to search for a room. Give \(element) instead."
    case .roomNotAgreed(let room):
      "Other clients keep starting to make the room \(room.quoted), and none finishes. Check their logs."
    case .nameTaken(let user):
      "Someone else is publishing as \(user.quoted) there. Stop them, or choose another name with "
        + "\(option("user", swift: "Seat.user"))."
    case .noSuchElement(let id):
      "The server has no element \(id.quoted). It may have been released, and no id outlives a restart. "
        + "Give \(element) the whole id that the application has now."
    case .notAnElement(let type):
      "The object is a \(type.quoted), which media cannot be connected to. Give \(element) the id of an endpoint, "
        + "a filter or a hub's port."
    case .takesNoMedia(let type): "A \(type) takes no media. Give \(element) the id of an element that does."
    case .givesNoMedia(let type): "A \(type) gives no media. Give \(element) the id of the element that feeds it."
    }
  }

  private var advice: String {
    switch code {
    case .notEnoughResources: "Raise its limits on threads and open files, or give it less to do."
    case .unknownType: "Check that it has loaded its module of elements."
    case .objectNotFound: "Check whether another application releases the pipeline."
    case .unreadableOffer, .offerRefused: "Check that it has the offered codecs."
    case .cannotGather: "Check its network interfaces and its range of ports."
    case .cannotConnect: "Check that the element carries this kind of media."
    case .invalidSession, .unknownOperation, .alreadyNegotiated, nil: "Check the server's log."
    }
  }
}

extension Error {
  /// Whether Kurento has said that the object of a request does not exist.
  var meansObjectIsGone: Bool { (self as? KurentoError)?.code == .objectNotFound }
}
