import PeerCore
import PeerRPC
import PeerRuntime
import RoomServer
import RoomSignaling

/// A tree of this process's own server. Clients that come over the wire see the same tree.
@ControlActor
final class LocalTree: RemoteRoom {
  nonisolated let roster: LiveRoster

  private let id: String
  private let server: RoomServer
  private let grant: Grant
  private var hasPublished = false

  init(_ id: String, at server: RoomServer, under grant: Grant) {
    self.grant = grant
    self.id = id
    self.server = server
    roster = LiveRoster(soleStream: id)
  }

  func publish(_ plan: ConnectionPlan) async throws -> any MediaSession {
    try await refusing(as: "createTree") {
      try grant.checkSource(ofTree: id)
      try server.trees.create(id)
    }
    hasPublished = true
    return try await refusing(as: "setTreeSource") {
      try await LocalSession.publishing(plan, in: id, via: server.address, under: grant) {
        try await server.trees.tree(id).setSource($0)
      }
    }
  }

  func subscribe(to stream: PublishedStream, _ plan: ConnectionPlan) async throws -> any MediaSession {
    try await refusing(as: "addTreeSink") {
      try grant.check(.watch, in: id)
      let tree = try server.trees.tree(id)
      let session = try await LocalSession.subscribing(to: tree.publisher(), plan, via: server.address, under: grant)
      tree.addSink(session.lifetime)
      return session
    }
  }

  func probe() -> String { "the server is in this process" }

  func leave() {
    if hasPublished { server.trees.releaseIfIdle(id) }
  }

  private func refusing<Result>(as method: String, _ body: @ControlActor () async throws -> Result) async throws
    -> Result
  {
    do {
      return try await body()
    } catch {
      throw TreeError.refused(method: method, JSONRPCError(treeRefusal: error))
    }
  }
}
