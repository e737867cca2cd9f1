import Basics
import Interfaces
import PeerCore
import PeerRPC
import PeerRuntime
import SDP

/// Room's methods, for one client.
@ControlActor
final class RoomMethods: RoomAPIServer, SessionMethods {
  private let rooms: Rooms
  private weak var client: ClientSession?
  private var member: Member?
  /// Left by the method that is running. A session runs one at a time.
  private var afterReply: (() -> Void)?

  init(rooms: Rooms, client: ClientSession) { (self.rooms, self.client) = (rooms, client) }

  var outlivesSocket: Bool { member != nil }

  func leave() {
    if let member = member.take() { rooms.remove(member) }
  }

  func run(_ method: String, params: JSONValue) async throws -> MethodOutcome {
    MethodOutcome(result: try await dispatch(method, params: params), afterReply: afterReply.take())
  }

  func joinRoom(_ request: RoomAPIJoinRoomParams) throws -> RoomAPIJoinRoomResult {
    guard member == nil, let client else {
      throw JSONRPCError(.user, "You are in a room already. Use one socket for each room.")
    }
    let member = try rooms.add(user: request.user, to: request.room, client: client)
    self.member = member
    let others = member.room.members.filter { $0 !== member }
    return RoomAPIJoinRoomResult(
      value: others.map { RoomMember(id: $0.name, isPublishing: $0.isPublishing) }, server: embeddedServerName)
  }

  func leaveRoom() { afterReply = { [client] in client?.end() } }

  func publishVideo(_ request: RoomAPIPublishVideoParams) async throws -> String {
    answer(try await joined().publish(offer: request.sdpOffer, loopback: request.doLoopback))
  }

  func unpublishVideo() throws {
    guard try joined().isPublishing else { throw JSONRPCError(.notStreaming, "You are not publishing.") }
    member?.unpublish()
  }

  func receiveVideoFrom(_ request: RoomAPIReceiveVideoFromParams) async throws -> String {
    answer(try await joined().subscribe(to: publisher(of: request.sender), offer: request.sdpOffer))
  }

  func unsubscribeFromVideo(_ request: RoomAPIUnsubscribeFromVideoParams) throws -> String? {
    try joined().unsubscribe(from: publisher(of: request.sender).name)
    return ""  // The iOS client reads an answer here.
  }

  func onIceCandidate(_ request: RoomCandidate) async throws {
    try await joined().add(request.ice, endpoint: request.endpointName)
  }

  func sendMessage(_ request: RoomAPISendMessageParams) throws {
    let member = try joined()
    guard request.userMessage == member.name else {
      throw JSONRPCError(.userNotFound, "userMessage must be your own name.")
    }
    guard request.roomMessage == member.room.name else {
      throw JSONRPCError(.roomNotFound, "roomMessage must be your own room.")
    }
    guard request.message.utf8.count <= Rooms.maxMessage else {
      throw JSONRPCError(.transportRequest, "A message may have at most \(Rooms.maxMessage) bytes.")
    }
    member.room.notify(.sendMessage(.init(room: member.room.name, user: member.name, message: request.message)))
  }

  func customRequest(_: JSONValue) throws -> JSONValue {
    throw JSONRPCError(.uncaughtException, "This server has no custom requests.")
  }

  private func joined() throws(JSONRPCError) -> Member {
    guard let member else { throw JSONRPCError(.userNotFound, "You are in no room. Send joinRoom first.") }
    return member
  }

  /// The stream's name is cut at its last underscore, so that a user with one in their name can be watched.
  private func publisher(of sender: String) throws(JSONRPCError) -> Member {
    let room = try joined().room
    let name = String(sender[..<(sender.lastIndex(of: "_") ?? sender.endIndex)])
    guard let publisher = room.member(named: name) else {
      throw JSONRPCError(.userNotFound, "There is no user \(name.quoted) in the room \(room.name.quoted).")
    }
    return publisher
  }

  private func answer(_ negotiated: Member.Negotiated) -> String {
    afterReply = negotiated.start
    return negotiated.answer
  }
}

extension JSONRPCError {
  init(_ code: RoomErrorCode, _ message: String) { self.init(code: code.rawValue, message: message) }

  init(refusing error: any Error) {
    switch error {
    case let error as JSONRPCError: self = error
    case DispatchError.invalidParams: self.init(.transportRequest, "\(error)")
    case let error as DispatchError: self.init(code: error.code, message: error.description)
    case is SDPError: self.init(.sdp, "\(error)")
    default: self.init(.media, "\(error)")
    }
  }
}
