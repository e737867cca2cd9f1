import Basics
import PeerCore
import PeerNet
import PeerRPC
import PeerRuntime
import RoomServer
import RoomSignaling

/// A Room address of this process's own server. It refuses what that would refuse over the wire, in the same words.
@ControlActor
package final class LocalRoom: RemoteRoom {
  package nonisolated let roster: LiveRoster

  private let hub: Hub
  private let listener: HostAndPort
  private let participant: Hub.Participant
  private var subscriptions: [ObjectIdentifier: Lifetime] = [:]

  package init(
    joining room: String, as user: String, under grant: Grant = .everything, in hub: Hub, via listener: HostAndPort
  ) throws {
    try RoomClient.check(room: room, user: user)
    do {
      participant = try hub.join(room, as: user, under: grant)
    } catch {
      throw RoomError.refused(method: "joinRoom", JSONRPCError(roomRefusal: error))
    }
    self.hub = hub
    self.listener = listener
    roster = LiveRoster(room: room)
    roster.reset(to: participant.others.map { ($0.name, $0.streams.map(\.name)) })
    participant.onEvent = { [roster] in roster.apply($0) }
  }

  package func publish(_ plan: ConnectionPlan) async throws -> any MediaSession {
    try await refusing(as: "publishVideo") {
      try participant.grant.check(.publish)
      return try await LocalSession.publishing(
        plan, in: participant.room.name, via: listener, under: participant.grant, ending: ending(of: participant)
      ) {
        try participant.publish($0)
      }
    }
  }

  package func subscribe(to stream: PublishedStream, _ plan: ConnectionPlan) async throws -> any MediaSession {
    let session = try await refusing(as: "receiveVideoFrom") {
      try participant.grant.check(.watch)
      let publisher = try participant.neighbor(named: stream.user)
      let name = publisher.streamName(standingFor: stream.name)
      return try await LocalSession.subscribing(
        to: publisher, plan, via: listener, under: participant.grant, ending: ending(of: publisher)
      ) {
        $0.name == name
      }
    }
    let id = ObjectIdentifier(session)
    subscriptions[id] = session.lifetime
    session.lifetime.onEnd { self.subscriptions[id] = nil }
    return session
  }

  package func sendMessage(_ text: String) async throws {
    try await refusing(as: "sendMessage") { try participant.send(message: text) }
  }

  package func customRequest(_ params: JSONObject) throws -> JSONValue {
    throw RoomError.refused(method: "customRequest", .noCustomRequests)
  }

  package func probe() -> String { "the server is in this process" }

  package func leave() {
    participant.lifetime.end()
    for subscription in subscriptions.values { subscription.end() }
  }

  private func ending(of publisher: Hub.Participant) -> () -> any Error {
    { [hub] in
      hub.isClosed ? RoomError.roomClosed(publisher.room.name) : RoomError.streamEnded(user: publisher.name)
    }
  }

  private func refusing<Result>(as method: String, _ body: @ControlActor () async throws -> Result) async throws
    -> Result
  {
    guard !hub.isClosed else { throw RoomError.roomClosed(participant.room.name) }
    do {
      return try await body()
    } catch {
      throw RoomError.refused(method: method, JSONRPCError(roomRefusal: error))
    }
  }
}

extension LiveRoster {
  fileprivate func apply(_ event: Hub.Event) {
    switch event {
    case .joined(let user): apply(.participantJoined(user))
    case .left(let user): apply(.participantLeft(user))
    case .published(let user, let names): apply(.participantPublished(user), streams: names)
    case .unpublished(let user): apply(.participantUnpublished(user))
    case .message(let text, let user): apply(RoomEvent.message(text, from: user))
    case .expired: apply(RoomEvent.evicted)
    case .roomClosed: apply(RoomEvent.roomClosed)
    }
  }
}
