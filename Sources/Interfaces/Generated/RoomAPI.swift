// Written by peerd-gen from RoomAPI.json. Change that file, and generate again.

import Basics

package struct RoomStream: JSONCodable {
  /// `webcam` for the main stream. peerd's server lists further streams under their names.
  package var id: String

  package init(id: String) {
    self.id = id
  }

  package init(decoding json: JSONValue) throws(JSONShapeError) {
    let fields = try FieldReader(json)
    self.id = try fields.required("id", .string)
  }

  package func encoded() -> JSONValue {
    var fields = FieldWriter()
    fields.add("id", self.id, .string)
    return fields.json
  }
}

package struct RoomMember: JSONCodable {
  /// The user's name.
  package var id: String
  /// Empty unless the user is publishing.
  package var streams: [RoomStream]

  package init(id: String, streams: [RoomStream] = []) {
    self.id = id
    self.streams = streams
  }

  package init(decoding json: JSONValue) throws(JSONShapeError) {
    let fields = try FieldReader(json)
    self.id = try fields.required("id", .string)
    self.streams = try fields.optional("streams", .array(.structure)) ?? []
  }

  package func encoded() -> JSONValue {
    var fields = FieldWriter()
    fields.add("id", self.id, .string)
    fields.add("streams", self.streams, .array(.structure))
    return fields.json
  }
}

/// An ICE candidate, in either direction.
package struct RoomCandidate: JSONCodable {
  /// The publisher's name: your own when publishing. For a further stream, `USER/ID`.
  package var endpointName: String
  /// Starts with `candidate:`.
  package var candidate: String
  /// Kurento needs it.
  package var sdpMid: String?
  /// Kurento needs it, and routes the candidate by it.
  package var sdpMLineIndex: Int32?

  package init(endpointName: String, candidate: String, sdpMid: String? = nil, sdpMLineIndex: Int32? = nil) {
    self.endpointName = endpointName
    self.candidate = candidate
    self.sdpMid = sdpMid
    self.sdpMLineIndex = sdpMLineIndex
  }

  package init(decoding json: JSONValue) throws(JSONShapeError) {
    let fields = try FieldReader(json)
    self.endpointName = try fields.required("endpointName", .string)
    self.candidate = try fields.required("candidate", .string)
    self.sdpMid = try fields.optional("sdpMid", .string)
    self.sdpMLineIndex = try fields.optional("sdpMLineIndex", .int32)
  }

  package func encoded() -> JSONValue {
    var fields = FieldWriter()
    fields.add("endpointName", self.endpointName, .string)
    fields.add("candidate", self.candidate, .string)
    fields.add("sdpMid", self.sdpMid, .string)
    fields.add("sdpMLineIndex", self.sdpMLineIndex, .int32)
    return fields.json
  }
}

package struct RoomUser: JSONCodable {
  package var name: String

  package init(name: String) {
    self.name = name
  }

  package init(decoding json: JSONValue) throws(JSONShapeError) {
    let fields = try FieldReader(json)
    self.name = try fields.required("name", .string)
  }

  package func encoded() -> JSONValue {
    var fields = FieldWriter()
    fields.add("name", self.name, .string)
    return fields.json
  }
}

/// The error codes of a Kurento Room server.
public enum RoomErrorCode: Int, Codable, Sendable, CaseIterable {
  case uncaughtException = -1
  case user = 101
  case userNotFound = 102
  case userClosed = 103
  case nameTaken = 104
  case notStreaming = 105
  case room = 201
  case roomNotFound = 202
  case roomClosed = 203
  case cannotCreateRoom = 204
  case media = 301
  case sdp = 302
  case endpoint = 303
  case webRTCEndpoint = 304
  case rtpEndpoint = 305
  case notAWebEndpoint = 306
  case mute = 307
  case transportResponse = 801
  case transportRequest = 802
  case transport = 803
  case other = 999
  case reconnection = 40007
}

package struct RoomAPIJoinRoomParams: JSONCodable {
  /// Kurento cannot show a user whose name has an underscore.
  package var user: String
  package var room: String
  /// Whether this user's publication may carry data channels.
  package var dataChannels: Bool

  package init(user: String, room: String, dataChannels: Bool = false) {
    self.user = user
    self.room = room
    self.dataChannels = dataChannels
  }

  package init(decoding json: JSONValue) throws(JSONShapeError) {
    let fields = try FieldReader(json)
    self.user = try fields.required("user", .string)
    self.room = try fields.required("room", .string)
    self.dataChannels = try fields.optional("dataChannels", .bool) ?? false
  }

  package func encoded() -> JSONValue {
    var fields = FieldWriter()
    fields.add("user", self.user, .string)
    fields.add("room", self.room, .string)
    fields.add("dataChannels", self.dataChannels, .bool)
    return fields.json
  }
}

package struct RoomAPIJoinRoomResult: JSONCodable {
  /// Everyone else in the room.
  package var value: [RoomMember]
  /// For `connect`.
  package var sessionId: String?
  /// `peerd` from the embedded server. Kurento leaves it out.
  package var server: String?

  package init(value: [RoomMember], sessionId: String? = nil, server: String? = nil) {
    self.value = value
    self.sessionId = sessionId
    self.server = server
  }

  package init(decoding json: JSONValue) throws(JSONShapeError) {
    let fields = try FieldReader(json)
    self.value = try fields.required("value", .array(.structure))
    self.sessionId = try fields.optional("sessionId", .string)
    self.server = try fields.optional("server", .string)
  }

  package func encoded() -> JSONValue {
    var fields = FieldWriter()
    fields.add("value", self.value, .array(.structure))
    fields.add("sessionId", self.sessionId, .string)
    fields.add("server", self.server, .string)
    return fields.json
  }
}

package struct RoomAPIPublishVideoParams: JSONCodable {
  package var sdpOffer: String
  /// Whether the media comes back on the same connection.
  package var doLoopback: Bool

  package init(sdpOffer: String, doLoopback: Bool = false) {
    self.sdpOffer = sdpOffer
    self.doLoopback = doLoopback
  }

  package init(decoding json: JSONValue) throws(JSONShapeError) {
    let fields = try FieldReader(json)
    self.sdpOffer = try fields.required("sdpOffer", .string)
    self.doLoopback = try fields.optional("doLoopback", .bool) ?? false
  }

  package func encoded() -> JSONValue {
    var fields = FieldWriter()
    fields.add("sdpOffer", self.sdpOffer, .string)
    fields.add("doLoopback", self.doLoopback, .bool)
    return fields.json
  }
}

package struct RoomAPIPublishVideoResult: JSONCodable {
  package var sdpAnswer: String

  package init(sdpAnswer: String) {
    self.sdpAnswer = sdpAnswer
  }

  package init(decoding json: JSONValue) throws(JSONShapeError) {
    let fields = try FieldReader(json)
    self.sdpAnswer = try fields.required("sdpAnswer", .string)
  }

  package func encoded() -> JSONValue {
    var fields = FieldWriter()
    fields.add("sdpAnswer", self.sdpAnswer, .string)
    return fields.json
  }
}

package struct RoomAPIReceiveVideoFromParams: JSONCodable {
  /// The user's name, then `_` and the stream's id.
  package var sender: String
  package var sdpOffer: String

  package init(sender: String, sdpOffer: String) {
    self.sender = sender
    self.sdpOffer = sdpOffer
  }

  package init(decoding json: JSONValue) throws(JSONShapeError) {
    let fields = try FieldReader(json)
    self.sender = try fields.required("sender", .string)
    self.sdpOffer = try fields.required("sdpOffer", .string)
  }

  package func encoded() -> JSONValue {
    var fields = FieldWriter()
    fields.add("sender", self.sender, .string)
    fields.add("sdpOffer", self.sdpOffer, .string)
    return fields.json
  }
}

package struct RoomAPIReceiveVideoFromResult: JSONCodable {
  package var sdpAnswer: String

  package init(sdpAnswer: String) {
    self.sdpAnswer = sdpAnswer
  }

  package init(decoding json: JSONValue) throws(JSONShapeError) {
    let fields = try FieldReader(json)
    self.sdpAnswer = try fields.required("sdpAnswer", .string)
  }

  package func encoded() -> JSONValue {
    var fields = FieldWriter()
    fields.add("sdpAnswer", self.sdpAnswer, .string)
    return fields.json
  }
}

package struct RoomAPIUnsubscribeFromVideoParams: JSONCodable {
  /// The user's name, then `_` and the stream's id.
  package var sender: String

  package init(sender: String) {
    self.sender = sender
  }

  package init(decoding json: JSONValue) throws(JSONShapeError) {
    let fields = try FieldReader(json)
    self.sender = try fields.required("sender", .string)
  }

  package func encoded() -> JSONValue {
    var fields = FieldWriter()
    fields.add("sender", self.sender, .string)
    return fields.json
  }
}

package struct RoomAPIUnsubscribeFromVideoResult: JSONCodable {
  /// Empty or absent. Kurento's iOS client reads one.
  package var sdpAnswer: String?

  package init(sdpAnswer: String? = nil) {
    self.sdpAnswer = sdpAnswer
  }

  package init(decoding json: JSONValue) throws(JSONShapeError) {
    let fields = try FieldReader(json)
    self.sdpAnswer = try fields.optional("sdpAnswer", .string)
  }

  package func encoded() -> JSONValue {
    var fields = FieldWriter()
    fields.add("sdpAnswer", self.sdpAnswer, .string)
    return fields.json
  }
}

package struct RoomAPISendMessageParams: JSONCodable {
  /// Your own name.
  package var userMessage: String
  /// Your own room.
  package var roomMessage: String
  package var message: String

  package init(userMessage: String, roomMessage: String, message: String) {
    self.userMessage = userMessage
    self.roomMessage = roomMessage
    self.message = message
  }

  package init(decoding json: JSONValue) throws(JSONShapeError) {
    let fields = try FieldReader(json)
    self.userMessage = try fields.required("userMessage", .string)
    self.roomMessage = try fields.required("roomMessage", .string)
    self.message = try fields.required("message", .string)
  }

  package func encoded() -> JSONValue {
    var fields = FieldWriter()
    fields.add("userMessage", self.userMessage, .string)
    fields.add("roomMessage", self.roomMessage, .string)
    fields.add("message", self.message, .string)
    return fields.json
  }
}

package struct RoomAPIParticipantJoinedEvent: JSONCodable {
  /// The user's name.
  package var id: String

  package init(id: String) {
    self.id = id
  }

  package init(decoding json: JSONValue) throws(JSONShapeError) {
    let fields = try FieldReader(json)
    self.id = try fields.required("id", .string)
  }

  package func encoded() -> JSONValue {
    var fields = FieldWriter()
    fields.add("id", self.id, .string)
    return fields.json
  }
}

package struct RoomAPISendMessageEvent: JSONCodable {
  package var room: String?
  package var user: String
  package var message: String

  package init(room: String? = nil, user: String, message: String) {
    self.room = room
    self.user = user
    self.message = message
  }

  package init(decoding json: JSONValue) throws(JSONShapeError) {
    let fields = try FieldReader(json)
    self.room = try fields.optional("room", .string)
    self.user = try fields.required("user", .string)
    self.message = try fields.required("message", .string)
  }

  package func encoded() -> JSONValue {
    var fields = FieldWriter()
    fields.add("room", self.room, .string)
    fields.add("user", self.user, .string)
    fields.add("message", self.message, .string)
    return fields.json
  }
}

package struct RoomAPIRoomClosedEvent: JSONCodable {
  package var room: String?

  package init(room: String? = nil) {
    self.room = room
  }

  package init(decoding json: JSONValue) throws(JSONShapeError) {
    let fields = try FieldReader(json)
    self.room = try fields.optional("room", .string)
  }

  package func encoded() -> JSONValue {
    var fields = FieldWriter()
    fields.add("room", self.room, .string)
    return fields.json
  }
}

package struct RoomAPIMediaErrorEvent: JSONCodable {
  package var error: String?

  package init(error: String? = nil) {
    self.error = error
  }

  package init(decoding json: JSONValue) throws(JSONShapeError) {
    let fields = try FieldReader(json)
    self.error = try fields.optional("error", .string)
  }

  package func encoded() -> JSONValue {
    var fields = FieldWriter()
    fields.add("error", self.error, .string)
    return fields.json
  }
}

/// Kurento Room: JSON-RPC over a WebSocket, with one user in one room on each socket.
package struct RoomAPI: Sendable {
  package let transport: any CallTransport

  package init(transport: any CallTransport) {
    self.transport = transport
  }

  /// Enters a room, which is made if need be. It comes before every other method.
  /// - Parameter user: Kurento cannot show a user whose name has an underscore.
  /// - Parameter dataChannels: Whether this user's publication may carry data channels.
  package nonisolated(nonsending) func joinRoom(
    user: String,
    room: String,
    dataChannels: Bool = false
  ) async throws -> RoomAPIJoinRoomResult {
    var call = RemoteCall("joinRoom", .request)
    call.body = RoomAPIJoinRoomParams(user: user, room: room, dataChannels: dataChannels).encoded()
    return try await call.send(over: self.transport, reading: WireType<RoomAPIJoinRoomResult>.structure)
  }

  /// Starts this user's stream.
  /// - Parameter doLoopback: Whether the media comes back on the same connection.
  package nonisolated(nonsending) func publishVideo(sdpOffer: String, doLoopback: Bool = false) async throws -> String {
    var call = RemoteCall("publishVideo", .request)
    call.body = RoomAPIPublishVideoParams(sdpOffer: sdpOffer, doLoopback: doLoopback).encoded()
    return try await call.send(over: self.transport, reading: WireType<RoomAPIPublishVideoResult>.structure).sdpAnswer
  }

  /// Ends this user's stream.
  package nonisolated(nonsending) func unpublishVideo() async throws {
    let call = RemoteCall("unpublishVideo", .request)
    try await call.send(over: self.transport)
  }

  /// Subscribes to another user's stream.
  /// - Parameter sender: The user's name, then `_` and the stream's id.
  package nonisolated(nonsending) func receiveVideoFrom(sender: String, sdpOffer: String) async throws -> String {
    var call = RemoteCall("receiveVideoFrom", .request)
    call.body = RoomAPIReceiveVideoFromParams(sender: sender, sdpOffer: sdpOffer).encoded()
    return try await call.send(
      over: self.transport,
      reading: WireType<RoomAPIReceiveVideoFromResult>.structure
    ).sdpAnswer
  }

  /// Ends a subscription.
  /// - Parameter sender: The user's name, then `_` and the stream's id.
  package nonisolated(nonsending) func unsubscribeFromVideo(sender: String) async throws -> String? {
    var call = RemoteCall("unsubscribeFromVideo", .request)
    call.body = RoomAPIUnsubscribeFromVideoParams(sender: sender).encoded()
    return try await call.send(
      over: self.transport,
      reading: WireType<RoomAPIUnsubscribeFromVideoResult>.structure
    ).sdpAnswer
  }

  /// Gives the server a candidate. At Kurento, one that comes before its offer makes that offer fail.
  package nonisolated(nonsending) func onIceCandidate(params: RoomCandidate) async throws {
    var call = RemoteCall("onIceCandidate", .request)
    call.body = WireType<RoomCandidate>.structure.encode(params)
    try await call.send(over: self.transport)
  }

  /// Sends text to everyone in the room.
  /// - Parameter userMessage: Your own name.
  /// - Parameter roomMessage: Your own room.
  package nonisolated(nonsending) func sendMessage(
    userMessage: String,
    roomMessage: String,
    message: String
  ) async throws {
    var call = RemoteCall("sendMessage", .request)
    call.body = RoomAPISendMessageParams(userMessage: userMessage, roomMessage: roomMessage, message: message).encoded()
    try await call.send(over: self.transport)
  }

  /// For a server that extends Room. The stock one refuses it.
  package nonisolated(nonsending) func customRequest(params: JSONValue) async throws -> JSONValue {
    var call = RemoteCall("customRequest", .request)
    call.body = WireType<JSONValue>.raw.encode(params)
    return try await call.send(over: self.transport, reading: WireType<JSONValue>.raw)
  }

  /// Leaves the room. The server closes the socket after its reply.
  package nonisolated(nonsending) func leaveRoom() async throws {
    let call = RemoteCall("leaveRoom", .request)
    try await call.send(over: self.transport)
  }
}

/// What a JSON-RPC server of RoomAPI implements.
package protocol RoomAPIServer: Sendable {
  /// Enters a room, which is made if need be. It comes before every other method.
  func joinRoom(_ params: RoomAPIJoinRoomParams) async throws -> RoomAPIJoinRoomResult
  /// Starts this user's stream.
  func publishVideo(_ params: RoomAPIPublishVideoParams) async throws -> String
  /// Ends this user's stream.
  func unpublishVideo() async throws
  /// Subscribes to another user's stream.
  func receiveVideoFrom(_ params: RoomAPIReceiveVideoFromParams) async throws -> String
  /// Ends a subscription.
  func unsubscribeFromVideo(_ params: RoomAPIUnsubscribeFromVideoParams) async throws -> String?
  /// Gives the server a candidate. At Kurento, one that comes before its offer makes that offer fail.
  func onIceCandidate(_ params: RoomCandidate) async throws
  /// Sends text to everyone in the room.
  func sendMessage(_ params: RoomAPISendMessageParams) async throws
  /// For a server that extends Room. The stock one refuses it.
  func customRequest(_ params: JSONValue) async throws -> JSONValue
  /// Leaves the room. The server closes the socket after its reply.
  func leaveRoom() async throws
}

extension RoomAPIServer {
  /// Runs the method, and returns its result or null. A call that does not fit throws `DispatchError`.
  package nonisolated(nonsending) func dispatch(_ method: String, params: JSONValue?) async throws -> JSONValue {
    switch method {
    case "joinRoom":
      let params = try WireType<RoomAPIJoinRoomParams>.structure.decodeParams(params)
      let result = try await self.joinRoom(params)
      return WireType<RoomAPIJoinRoomResult>.structure.encode(result)
    case "publishVideo":
      let params = try WireType<RoomAPIPublishVideoParams>.structure.decodeParams(params)
      let result = try await self.publishVideo(params)
      return RoomAPIPublishVideoResult(sdpAnswer: result).encoded()
    case "unpublishVideo":
      try await self.unpublishVideo()
      return .null
    case "receiveVideoFrom":
      let params = try WireType<RoomAPIReceiveVideoFromParams>.structure.decodeParams(params)
      let result = try await self.receiveVideoFrom(params)
      return RoomAPIReceiveVideoFromResult(sdpAnswer: result).encoded()
    case "unsubscribeFromVideo":
      let params = try WireType<RoomAPIUnsubscribeFromVideoParams>.structure.decodeParams(params)
      let result = try await self.unsubscribeFromVideo(params)
      return RoomAPIUnsubscribeFromVideoResult(sdpAnswer: result).encoded()
    case "onIceCandidate":
      let params = try WireType<RoomCandidate>.structure.decodeParams(params)
      try await self.onIceCandidate(params)
      return .null
    case "sendMessage":
      let params = try WireType<RoomAPISendMessageParams>.structure.decodeParams(params)
      try await self.sendMessage(params)
      return .null
    case "customRequest":
      let params = try WireType<JSONValue>.raw.decodeParams(params)
      let result = try await self.customRequest(params)
      return WireType<JSONValue>.raw.encode(result)
    case "leaveRoom":
      try await self.leaveRoom()
      return .null
    default:
      let known = [
        "joinRoom",
        "publishVideo",
        "unpublishVideo",
        "receiveVideoFrom",
        "unsubscribeFromVideo",
        "onIceCandidate",
        "sendMessage",
        "customRequest",
        "leaveRoom",
      ]
      throw DispatchError.unknownMethod(method, known: known)
    }
  }
}

/// What a server of RoomAPI sends unasked.
package enum RoomAPINotification: Sendable, Equatable {
  case participantJoined(RoomAPIParticipantJoinedEvent)
  case participantLeft(RoomUser)
  case participantPublished(RoomMember)
  /// The server has ended your subscription to that user already.
  case participantUnpublished(RoomUser)
  /// You have been removed from the room.
  case participantEvicted
  /// One of the server's candidates. Kurento can send it before the answer.
  case iceCandidate(RoomCandidate)
  /// Someone's message. The sender gets it too.
  case sendMessage(RoomAPISendMessageEvent)
  case roomClosed(RoomAPIRoomClosedEvent)
  /// The media server failed.
  case mediaError(RoomAPIMediaErrorEvent)

  /// Nil for a method that the description does not have.
  package init?(method: String, params: JSONValue?) throws(DispatchError) {
    switch method {
    case "participantJoined":
      let params = try WireType<RoomAPIParticipantJoinedEvent>.structure.decodeParams(params)
      self = .participantJoined(params)
    case "participantLeft":
      let params = try WireType<RoomUser>.structure.decodeParams(params)
      self = .participantLeft(params)
    case "participantPublished":
      let params = try WireType<RoomMember>.structure.decodeParams(params)
      self = .participantPublished(params)
    case "participantUnpublished":
      let params = try WireType<RoomUser>.structure.decodeParams(params)
      self = .participantUnpublished(params)
    case "participantEvicted":
      self = .participantEvicted
    case "iceCandidate":
      let params = try WireType<RoomCandidate>.structure.decodeParams(params)
      self = .iceCandidate(params)
    case "sendMessage":
      let params = try WireType<RoomAPISendMessageEvent>.structure.decodeParams(params)
      self = .sendMessage(params)
    case "roomClosed":
      let params = try WireType<RoomAPIRoomClosedEvent>.structure.decodeParams(params)
      self = .roomClosed(params)
    case "mediaError":
      let params = try WireType<RoomAPIMediaErrorEvent>.structure.decodeParams(params)
      self = .mediaError(params)
    default:
      return nil
    }
  }

  package var method: String {
    switch self {
    case .participantJoined:
      "participantJoined"
    case .participantLeft:
      "participantLeft"
    case .participantPublished:
      "participantPublished"
    case .participantUnpublished:
      "participantUnpublished"
    case .participantEvicted:
      "participantEvicted"
    case .iceCandidate:
      "iceCandidate"
    case .sendMessage:
      "sendMessage"
    case .roomClosed:
      "roomClosed"
    case .mediaError:
      "mediaError"
    }
  }

  package var params: JSONValue {
    switch self {
    case .participantJoined(let params):
      WireType<RoomAPIParticipantJoinedEvent>.structure.encode(params)
    case .participantLeft(let params):
      WireType<RoomUser>.structure.encode(params)
    case .participantPublished(let params):
      WireType<RoomMember>.structure.encode(params)
    case .participantUnpublished(let params):
      WireType<RoomUser>.structure.encode(params)
    case .participantEvicted:
      [:]
    case .iceCandidate(let params):
      WireType<RoomCandidate>.structure.encode(params)
    case .sendMessage(let params):
      WireType<RoomAPISendMessageEvent>.structure.encode(params)
    case .roomClosed(let params):
      WireType<RoomAPIRoomClosedEvent>.structure.encode(params)
    case .mediaError(let params):
      WireType<RoomAPIMediaErrorEvent>.structure.encode(params)
    }
  }
}
