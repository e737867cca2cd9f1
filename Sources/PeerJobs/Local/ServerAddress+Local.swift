import Basics
import PeerNet
import PeerRuntime
import RoomServer
import RoomSignaling

extension ServerAddress {
  /// Joins through the hub if the address names one of this process's listeners, and otherwise by `wire`.
  ///
  /// A listener may start while the wire is being tried, as it does in the daemon. So it looks again afterwards.
  @ControlActor
  func joinInProcess(orElse wire: @ControlActor () async throws -> any RemoteRoom) async throws -> any RemoteRoom {
    if kind == .http { return LocalWHIP(at: self, wire: try await wire()) }
    if let local = try await joinOwnServer() { return local }
    let remote = try await wire()
    guard await ownWebSocketServer() != nil else { return remote }
    await remote.leave()
    return try await joinInProcess(orElse: wire)
  }

  /// What the server would find in a request: the bearer token, or else the one in the query.
  var presentedToken: String? { seat.token ?? HTTPRequest.token(inQuery: url.query) }

  /// A wrong path is left to the wire, where the server says what is wrong with it.
  private func ownWebSocketServer() async -> RoomServer? {
    let path = kind == .room ? RoomServer.roomPath : RoomServer.treePath
    return url.path == path ? await RoomServer.listening(at: url) : nil
  }

  @ControlActor
  private func joinOwnServer() async throws -> (any RemoteRoom)? {
    guard let server = await ownWebSocketServer() else { return nil }
    let grant: Grant
    do { grant = try server.grant(for: presentedToken) } catch {
      throw NetworkError.notAWebSocket(url: url.description, status: error.httpStatus)
    }
    if case .tree(let id) = kind { return LocalTree(id, at: server, under: grant) }
    return try LocalRoom(joining: seat.room, as: seat.user, under: grant, in: server.hub, via: server.address)
  }
}
