import Basics
import EventLoop
import Interfaces
import PeerCore
import RPC
import SDP

/// Room's methods, for one client.
@ControlActor
final class RoomMethods {
  struct Outcome {
    var result: JSONObject = [:]
    /// What has to follow the reply, such as the candidates that belong to an answer.
    var afterReply: (() -> Void)?
  }

  private let rooms: Rooms
  private weak var client: ClientSession?
  private var member: Member?

  init(rooms: Rooms, client: ClientSession) { (self.rooms, self.client) = (rooms, client) }

  var isInRoom: Bool { member != nil }

  func leave() {
    if let member = member.take() { rooms.remove(member) }
  }

  func run(_ method: String, params: JSONValue) async throws -> Outcome {
    switch method {
    case "joinRoom": return try join(params.decoded())
    case "leaveRoom": return Outcome { [client] in client?.end() }
    case "publishVideo":
      let request = try params.decoded(as: RoomMessage.Publish.self)
      return Self.answering(try await joined().publish(offer: request.sdpOffer, loopback: request.doLoopback ?? false))
    case "unpublishVideo":
      guard try joined().isPublishing else { throw JSONRPCError(.notStreaming, "You are not publishing.") }
      member?.unpublish()
    case "receiveVideoFrom":
      let request = try params.decoded(as: RoomMessage.Subscription.self)
      guard let offer = request.sdpOffer else { throw JSONShapeError.missing(path: "sdpOffer") }
      return Self.answering(try await joined().subscribe(to: publisher(of: request), offer: offer))
    case "unsubscribeFromVideo":
      try joined().unsubscribe(from: publisher(of: params.decoded()).name)
      return Outcome(result: ["sdpAnswer": ""])  // The iOS client reads one here.
    case "onIceCandidate":
      let request = try params.decoded(as: RoomMessage.Candidate.self)
      try await joined().add(request.ice, endpoint: request.endpointName)
    case "sendMessage": try send(params.decoded())
    case "customRequest": throw JSONRPCError(.uncaughtException, "This server has no custom requests.")
    default: throw JSONRPCError.methodNotFound(method)
    }
    return Outcome()
  }

  private func joined() throws(JSONRPCError) -> Member {
    guard let member else { throw JSONRPCError(.userNotFound, "You are in no room. Send joinRoom first.") }
    return member
  }

  private func join(_ request: RoomMessage.Join) throws -> Outcome {
    guard member == nil, let client else {
      throw JSONRPCError(.user, "You are in a room already. Use one socket for each room.")
    }
    let member = try rooms.add(user: request.user, to: request.room, client: client)
    self.member = member
    let others = member.room.members.filter { $0 !== member }
    return Outcome(result: [
      "value": try JSONValue(encoding: others.map { RoomMessage.Member(id: $0.name, isPublishing: $0.isPublishing) })
    ])
  }

  /// The stream's name is cut at its last underscore, so that a user with one in their name can be watched.
  private func publisher(of request: RoomMessage.Subscription) throws(JSONRPCError) -> Member {
    let (room, sender) = (try joined().room, request.sender)
    let name = String(sender[..<(sender.lastIndex(of: "_") ?? sender.endIndex)])
    guard let publisher = room.member(named: name) else {
      throw JSONRPCError(.userNotFound, "There is no user \(name.quoted) in the room \(room.name.quoted).")
    }
    return publisher
  }

  private func send(_ request: RoomMessage.Send) throws(JSONRPCError) {
    let member = try joined()
    guard request.userMessage == member.name else {
      throw JSONRPCError(.userNotFound, "userMessage must be your own name.")
    }
    guard request.roomMessage == member.room.name else {
      throw JSONRPCError(.roomNotFound, "roomMessage must be your own room.")
    }
    guard request.message.utf8.count <= Rooms.longestMessage else {
      throw JSONRPCError(.transportRequest, "A message may have at most \(Rooms.longestMessage) bytes.")
    }
    member.room.notify(
      "sendMessage",
      ["room": .string(member.room.name), "user": .string(member.name), "message": .string(request.message)])
  }

  private static func answering(_ negotiated: (answer: String, start: () -> Void)) -> Outcome {
    Outcome(result: ["sdpAnswer": .string(negotiated.answer)], afterReply: negotiated.start)
  }
}

extension JSONRPCError {
  init(_ code: RoomErrorCode, _ message: String) { self.init(code: code.rawValue, message: message) }

  init(refusing error: any Error) {
    switch error {
    case let error as JSONRPCError: self = error
    case let error as JSONShapeError: self.init(.transportRequest, "\(error) in the request's params.")
    case is SDPError: self.init(.sdp, "\(error)")
    default: self.init(.media, "\(error)")
    }
  }
}
