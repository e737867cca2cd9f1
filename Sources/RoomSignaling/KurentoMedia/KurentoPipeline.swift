import Basics
import PeerCore
import PeerRuntime

/// A room on Kurento Media Server, with no other server: a pipeline of that name, in which a user is a tagged endpoint.
///
/// Only publishing makes the pipeline. Each publication and each stream received is a connection.
@ControlActor
package final class KurentoPipeline: RemoteRoom {
  /// The last one to leave may release the pipeline just as this client comes.
  private nonisolated static let maxTriesToEnter = 3

  package nonisolated let quirks = ServerQuirks.kurento
  package nonisolated let canEcho = true
  package nonisolated var roster: LiveRoster { watcher.roster }

  private let room: String
  private let user: String
  private let client: KurentoClient
  private nonisolated let watcher: RoomWatcher
  /// The pipelines in which this client has made endpoints.
  private var visited: Set<KurentoID> = []

  package init(joining access: RoomAccess) async throws {
    try RoomClient.check(room: access.room, user: access.user)
    room = access.room
    user = access.user
    client = try await KurentoClient(opening: access)
    watcher = RoomWatcher(room: room, purpose: access.purpose, client: client)
    do {
      try await watcher.start()
    } catch {
      await leave()
      throw error
    }
  }

  /// The names of the server's pipelines, in order.
  package static func rooms(at access: RoomAccess) async throws -> [String] {
    let client = try await KurentoClient(opening: access)
    let leave: @Sendable () async -> Void = { await client.leave() }
    let names = try await withCleanUp(leave) { try await client.pipelineNames { _ in true } }
    return Set(names.values).filter { !RoomConvention.isClaim($0) }.sorted()
  }

  package func publish(_ plan: ConnectionPlan) async throws -> any MediaSession {
    for leftover in watcher.survey.endpoints(of: user) { try await client.release(leftover: leftover, of: user) }
    let whileTheRoomCloses = SteadyRetries(every: .zero) {
      $0.error.meansObjectIsGone && $0.number < Self.maxTriesToEnter
    }
    return try await retrying(whileTheRoomCloses) {
      let pipeline = if let known = watcher.survey.pipelines.min() { known } else { try await client.makeRoom(room) }
      visit(pipeline)
      let wiring = KurentoEndpoint.Wiring(pipeline: pipeline, tag: RoomConvention.publisher(user))
      do {
        return try await SignaledConnection(plan, signaling: KurentoEndpoint(wiring, for: plan, client: client))
      } catch  where error.meansObjectIsGone {
        watcher.forget(pipeline)
        throw error
      }
    }
  }

  package func subscribe(to stream: PublishedStream, _ plan: ConnectionPlan) async throws -> any MediaSession {
    let ended = RoomError.streamEnded(user: stream.user)
    guard stream.name == nil, let source = watcher.survey.source(of: stream.user), let pipeline = source.parent else {
      throw ended
    }
    visit(pipeline)
    let wiring = KurentoEndpoint.Wiring(
      pipeline: pipeline, tag: RoomConvention.viewer(user), source: source, lossOfPeer: ended)
    let endpoint = KurentoEndpoint(wiring, for: plan, client: client, following: (stream.user, roster))
    do {
      let session = try await SignaledConnection(plan, signaling: endpoint)
      Task { await client.letGo(of: source) }
      return session
    } catch RoomError.streamEnded {
      // Otherwise the caller would find the user still in the roster, and try again at once.
      if try await client.describe(source) == nil { watcher.forget(source) }
      throw ended
    }
  }

  package func probe() async throws -> String {
    let version = try await client.version()
    guard !watcher.survey.pipelines.isEmpty else { return "\(version) has no room \(room.quoted) yet" }
    let count = roster.participants.count
    return "\(version) has the room \(room.quoted), with \(count) user\(count == 1 ? "" : "s") in it"
  }

  package func leave() async {
    watcher.stop()
    await client.leave { [self] in
      for pipeline in visited { try await releaseIfSpare(pipeline) }
    }
  }

  private func visit(_ pipeline: KurentoID) {
    // Those that are gone are dropped, since a recorder may see a room come and go for months.
    visited.formIntersection(watcher.survey.pipelines)
    visited.insert(pipeline)
  }

  /// A pipeline that an application has made lacks the tag, and stays.
  private func releaseIfSpare(_ pipeline: KurentoID) async throws {
    guard RoomConvention.tags(in: try await client.read("getTags", of: pipeline)).contains(RoomConvention.temporary),
      try await client.read("getChildren", of: pipeline) == .array([])
    else { return }
    try await client.release(pipeline)
  }
}
