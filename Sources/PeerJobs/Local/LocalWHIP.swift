import Basics
import PeerCore
import PeerNet
import PeerRuntime
import RoomServer
import RoomSignaling

/// A WHIP or WHEP address, which may name this process's own server.
///
/// Such an address is first contacted by a session, so each session chooses between the hub and the wire.
struct LocalWHIP: RemoteRoom {
  private let address: ServerAddress
  private let wire: any RemoteRoom

  init(at address: ServerAddress, wire: any RemoteRoom) {
    self.address = address
    self.wire = wire
  }

  var roster: LiveRoster { wire.roster }
  var quirks: ServerQuirks { wire.quirks }

  func publish(_ plan: ConnectionPlan) async throws -> any MediaSession {
    guard let route, route.isPublishing else { return try await wire.publish(plan) }
    return try await open {
      try await wire.publish(plan)
    } inProcess: { server, grant in
      try route.check(grant)
      return try await LocalSession.publishing(plan, in: route.room, via: server.address, under: grant) {
        try await server.hub.publish($0, in: route.room, as: route.userName)
      }
    }
  }

  /// A WHIP address stands for the WHEP address beside it, as it does over the wire.
  func subscribe(to stream: PublishedStream, _ plan: ConnectionPlan) async throws -> any MediaSession {
    guard let route else { return try await wire.subscribe(to: stream, plan) }
    return try await open {
      try await wire.subscribe(to: stream, plan)
    } inProcess: { server, grant in
      try grant.check(.watch, in: route.room)
      return try await LocalSession.subscribing(
        to: route.publisher(in: server.hub), plan, via: server.address, under: grant)
    }
  }

  func probe() async throws -> String { try await wire.probe() }
  func leave() async { await wire.leave() }

  /// Nil for a path that the embedded server would refuse.
  private var route: WHIPRoute? {
    WHIPRoute(path: percentDecoded(address.url.path)).flatMap { $0.session == nil ? $0 : nil }
  }

  private func open(
    overTheWire: () async throws -> any MediaSession,
    inProcess: @ControlActor (RoomServer, Grant) async throws -> LocalSession
  ) async throws -> any MediaSession {
    if let server = await RoomServer.listening(at: address.url) {
      do {
        return try await inProcess(server, server.grant(for: address.presentedToken))
      } catch {
        let refusal = WHIPRefusal(error)
        throw WHIPError.refused(
          url: withoutSecrets(address.url.withQuery), status: refusal.status, reason: refusal.reason, retryAfter: nil)
      }
    }
    let session = try await overTheWire()
    guard await RoomServer.listening(at: address.url) != nil else { return session }
    await session.close()
    return try await open(overTheWire: overTheWire, inProcess: inProcess)
  }
}
