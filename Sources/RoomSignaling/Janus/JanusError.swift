import Basics

/// Janus refused a request, or did something that ends the call.
public struct JanusError: DescribedError, Sendable, Equatable {
  // The core's codes, from its apierror.h.
  static let wrongSecret = 403
  static let pluginNotAllowed = 405
  static let noSuchPlugin = 460
  // VideoRoom's.
  static let noSuchRoom = 426
  static let noSuchFeed = 428
  static let missingElement = 429
  static let invalidElement = 430
  static let publishersFull = 432
  static let unauthorized = 433

  static let maxReasonLength = 300

  /// Janus's own, if it refused a request.
  public let code: Int?
  /// What went wrong, for a person to read.
  public let description: String

  init(_ description: String, code: Int? = nil) {
    self.code = code
    self.description = description
  }

  init(refusal code: Int, reason: String?) {
    let reason = reason?.excerpt(Self.maxReasonLength) ?? "no reason given"
    self.init("Janus refused: \(reason) (error \(code)). \(Self.advice(for: code, reason: reason))", code: code)
  }

  static func malformedReply(to request: String) -> JanusError {
    JanusError("The reply to \(request.quoted) is not what Janus sends. Check that the URL is a Janus server's.")
  }

  private static func advice(for code: Int, reason: String) -> String {
    let pin = option("token", swift: "Seat.token")
    let token = option("api-token", swift: "Seat.apiToken")
    return switch code {
    case wrongSecret: "Give the server's \(option("api-secret", swift: "Seat.apiSecret")) or \(token)."
    case pluginNotAllowed: "Give an \(token) that may use the VideoRoom plugin."
    case noSuchPlugin: "Enable the VideoRoom plugin at the server."
    case noSuchRoom: "Give \(option("room", swift: "Seat.room")) one of those that 'peerd rooms' lists."
    case noSuchFeed: "Wait until that user publishes."
    case missingElement where reason.contains("(pin)"), unauthorized where reason.contains("pin"):
      "Give the room's PIN with \(pin)."
    case unauthorized: "Ask the room's owner for an \(token) that it admits."
    case publishersFull: "The room is full. Wait for a publisher to leave, or raise the room's 'publishers'."
    default: "Check the server's log."
    }
  }
}
