import Basics
import Interfaces
import PeerRPC
import PeerRuntime

/// Tree's methods, for one client.
@ControlActor
final class TreeMethods: TreeAPIServer, SessionMethods {
  let outlivesSocket = true

  private let trees: Trees
  private let connections: ServedConnections
  private let grant: Grant
  private weak var client: ClientSession?
  /// Left by the method that is running. A session runs one at a time.
  private var afterReply: (() -> Void)?

  init(trees: Trees, connections: ServedConnections, client: ClientSession) {
    grant = client.grant
    self.trees = trees
    self.connections = connections
    self.client = client
  }

  /// Sources and sinks stay for as long as their media does.
  func leave() {}

  func run(_ method: String, params: JSONValue) async throws(JSONRPCError) -> MethodOutcome {
    do {
      return MethodOutcome(result: try await dispatch(method, params: params), afterReply: afterReply.take())
    } catch {
      throw JSONRPCError(treeRefusal: error)
    }
  }

  func createTree(_ request: TreeAPICreateTreeParams) throws -> String? {
    let id = request.treeId ?? randomToken(length: 26)
    try grant.checkSource(ofTree: id)
    try trees.create(id)
    return request.treeId == nil ? id : nil
  }

  func releaseTree(_ request: TreeName) throws { try trees.release(ownTree(request.treeId).id) }

  func setTreeSource(_ request: TreeOffer) async throws -> String {
    let tree = try ownTree(request.treeId)
    let (connection, feed) = try await connections.answerPublisher(
      offer: request.offerSdp, in: tree.id, under: grant, pathLoss: .ends)
    try await feed.lifetime.endingOnError { try await tree.setSource(feed) }
    return answer(with: connection, in: tree, sinkID: nil)
  }

  func removeTreeSource(_ request: TreeName) throws { try ownTree(request.treeId).removeSource() }

  func addTreeSink(_ request: TreeOffer) async throws -> TreeAPIAddTreeSinkResult {
    let tree = try watchedTree(request.treeId)
    let connection = try await connections.answerViewer(
      offer: request.offerSdp, of: tree.publisher(), under: grant, pathLoss: .ends)
    let sinkID = tree.addSink(connection.lifetime)
    return TreeAPIAddTreeSinkResult(sinkId: sinkID, answerSdp: answer(with: connection, in: tree, sinkID: sinkID))
  }

  func removeTreeSink(_ request: TreeAPIRemoveTreeSinkParams) throws {
    try watchedTree(request.treeId).removeSink(request.sinkId)
  }

  /// One that is for nobody is dropped.
  func addIceCandidate(_ request: TreeCandidate) async throws {
    let tree = try request.sinkId == nil ? ownTree(request.treeId) : watchedTree(request.treeId)
    await tree.connections[request.sinkId]?.add(request.ice)
  }

  private func ownTree(_ id: String) throws -> Tree {
    try grant.checkSource(ofTree: id)
    return try trees.tree(id)
  }

  private func watchedTree(_ id: String) throws -> Tree {
    try grant.check(.watch, in: id)
    return try trees.tree(id)
  }

  private func answer(with connection: ServedConnection, in tree: Tree, sinkID: String?) -> String {
    tree.register(connection, sinkID: sinkID)
    afterReply = { [weak client] in
      connection.trickleCandidates { [weak client] candidate in
        let notification = TreeAPINotification.iceCandidate(TreeCandidate(candidate, treeId: tree.id, sinkId: sinkID))
        client?.notify(notification.method, params: notification.params)
      }
    }
    return connection.answer
  }
}
