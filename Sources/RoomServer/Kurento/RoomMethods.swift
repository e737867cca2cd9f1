import Basics
import Interfaces
import PeerRPC
import PeerRuntime

/// Room's methods, for one client.
@ControlActor
final class RoomMethods: RoomAPIServer, SessionMethods {
  private let hub: Hub
  private let connections: ServedConnections
  private let grant: Grant
  private let endpoints = RoomEndpoints()
  private weak var client: ClientSession?
  private var participant: Hub.Participant?
  /// Left by the method that is running. A session runs one at a time.
  private var afterReply: (() -> Void)?

  init(hub: Hub, connections: ServedConnections, client: ClientSession) {
    grant = client.grant
    self.hub = hub
    self.connections = connections
    self.client = client
  }

  var outlivesSocket: Bool { participant != nil }

  func leave() {
    participant.take()?.lifetime.end()
    endpoints.closeAll()
  }

  func run(_ method: String, params: JSONValue) async throws -> MethodOutcome {
    MethodOutcome(result: try await dispatch(method, params: params), afterReply: afterReply.take())
  }

  func joinRoom(_ request: RoomAPIJoinRoomParams) throws -> RoomAPIJoinRoomResult {
    guard participant == nil else {
      throw JSONRPCError(.user, "You are in a room already. Use one socket for each room.")
    }
    let joined = try hub.join(request.room, as: request.user, under: grant)
    participant = joined
    joined.onEvent = { [weak client] in client?.notify(RoomAPINotification($0, in: request.room)) }
    joined.isAbandoned = { [weak client] in client?.isDetached != false }
    joined.lifetime.onEnd { [weak client] in client?.end() }
    let members = joined.others.map { RoomMember(id: $0.name, streamNames: $0.streams.map(\.name)) }
    return RoomAPIJoinRoomResult(value: members, server: embeddedServerName)
  }

  func leaveRoom() { afterReply = { [client] in client?.end() } }

  func publishVideo(_ request: RoomAPIPublishVideoParams) async throws -> String {
    let participant = try joined()
    try grant.check(.publish)
    guard endpoints[participant.name] == nil else { throw HubError.alreadyPublishing }
    let (connection, feed) = try await connections.answerPublisher(
      offer: request.sdpOffer, in: participant.room.name, echoes: request.doLoopback, under: grant, pathLoss: .ends)
    return try await answer(with: connection, as: participant.name) {
      // It fails only if the participant or the connection has ended, which the room hears of by itself.
      try? participant.publish(feed)
    }
  }

  func unpublishVideo() throws {
    let participant = try joined()
    guard participant.isPublishing else { throw JSONRPCError(.notStreaming, "You are not publishing.") }
    endpoints.close(participant.name)
  }

  func receiveVideoFrom(_ request: RoomAPIReceiveVideoFromParams) async throws -> String {
    try grant.check(.watch)
    let (publisher, stream) = try find(sender: request.sender)
    guard publisher !== participant else {
      throw JSONRPCError(.notStreaming, "Use doLoopback to receive your own stream")
    }
    let endpoint = stream.endpointName(publisher.name)
    guard endpoints[endpoint] == nil, endpoint != participant?.name else {
      throw JSONRPCError(.sdp, "You receive \(endpoint.quoted) already")
    }
    let name = publisher.streamName(standingFor: stream.streamName)
    let connection = try await connections.answerViewer(
      offer: request.sdpOffer, of: publisher, under: grant, pathLoss: .ends
    ) {
      $0.name == name
    }
    return try await answer(with: connection, as: endpoint)
  }

  func unsubscribeFromVideo(_ request: RoomAPIUnsubscribeFromVideoParams) throws -> String? {
    let (publisher, stream) = try find(sender: request.sender)
    if publisher !== participant { endpoints.close(stream.endpointName(publisher.name)) }
    return ""  // The iOS client reads an answer here.
  }

  func onIceCandidate(_ request: RoomCandidate) async throws {
    let name = request.endpointName
    let isKnown = try joined().room.participants.contains { other in
      other.name == name
        || name.hasPrefix(other.name)
          && other.streams.contains { RoomStream(streamName: $0.name).endpointName(other.name) == name }
    }
    if isKnown { await endpoints.add(request.ice, to: name) }
  }

  func sendMessage(_ request: RoomAPISendMessageParams) throws {
    let participant = try joined()
    guard request.userMessage == participant.name else {
      throw JSONRPCError(.userNotFound, "userMessage must be your own name.")
    }
    guard request.roomMessage == participant.room.name else {
      throw JSONRPCError(.roomNotFound, "roomMessage must be your own room.")
    }
    try participant.send(message: request.message)
  }

  /// The only one is `{"view": {"sender": "ana_webcam", "height": 360}}`, which says how large a video is shown.
  func customRequest(_ request: JSONValue) throws -> JSONValue {
    guard let sender = request["view"]?["sender"]?.string else { throw JSONRPCError.noCustomRequests }
    let (publisher, stream) = try find(sender: sender)
    guard let connection = endpoints[stream.endpointName(publisher.name)] else {
      throw JSONRPCError(.notStreaming, "You do not receive \(sender.quoted).")
    }
    for view in connection.views { view.setMaxHeight(request["view"]?["height"]?.integer.map { max(0, $0) }) }
    return [:]
  }

  private func joined() throws(JSONRPCError) -> Hub.Participant {
    guard let participant else { throw JSONRPCError(.userNotFound, "You are in no room. Send joinRoom first.") }
    return participant
  }

  /// `USER_STREAM` is cut at its last underscore, so that a user with one in their name can be watched.
  ///
  /// Kurento ignores the stream's id, and its clients make some up. So one that is not listed means the main stream.
  private func find(sender: String) throws -> (publisher: Hub.Participant, stream: RoomStream) {
    let cut = sender.lastIndex(of: "_") ?? sender.endIndex
    let publisher = try joined().neighbor(named: String(sender[..<cut]))
    let listed = publisher.streams.map { RoomStream(streamName: $0.name) }
    return (publisher, listed.first { $0.id == sender[cut...].dropFirst() } ?? .webcam)
  }

  /// `start` runs after the reply, and before the connection's candidates are sent.
  private func answer(with connection: ServedConnection, as endpoint: String, start: @escaping () -> Void = {})
    async throws(HubError) -> String
  {
    if participant == nil { connection.lifetime.end() }
    await endpoints.insert(connection, as: endpoint)
    guard !connection.lifetime.hasEnded else { throw .streamEnded }
    afterReply = { [weak client] in
      start()
      connection.trickleCandidates { [weak client] in
        client?.notify(.iceCandidate(RoomCandidate($0, endpointName: endpoint)))
      }
    }
    return connection.answer
  }
}

extension RoomAPINotification {
  fileprivate init(_ event: Hub.Event, in room: String) {
    self =
      switch event {
      case .joined(let user): .participantJoined(.init(id: user))
      case .left(let user): .participantLeft(RoomUser(name: user))
      case .published(let user, let names): .participantPublished(RoomMember(id: user, streamNames: names))
      case .unpublished(let user): .participantUnpublished(RoomUser(name: user))
      case .message(let text, let user): .sendMessage(.init(room: room, user: user, message: text))
      case .expired: .participantEvicted
      case .roomClosed: .roomClosed(.init(room: room))
      }
  }
}
