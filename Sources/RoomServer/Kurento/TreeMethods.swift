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
  private weak var client: ClientSession?
  /// Left by the method that is running. A session runs one at a time.
  private var afterReply: (() -> Void)?

  init(trees: Trees, connections: ServedConnections, client: ClientSession) {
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
    try trees.create(id)
    return request.treeId == nil ? id : nil
  }

  func releaseTree(_ request: TreeName) throws { try trees.release(request.treeId) }

  func setTreeSource(_ request: TreeOffer) async throws -> String {
    let tree = try trees.tree(request.treeId)
    let (connection, feed) = try await connections.answerPublisher(offer: request.offerSdp, pathLoss: .ends)
    try await feed.lifetime.endingOnError { try await tree.setSource(feed) }
    return answer(with: connection, in: tree, sinkID: nil)
  }

  func removeTreeSource(_ request: TreeName) throws { try trees.tree(request.treeId).removeSource() }

  func addTreeSink(_ request: TreeOffer) async throws -> TreeAPIAddTreeSinkResult {
    let tree = try trees.tree(request.treeId)
    let connection = try await connections.answerViewer(offer: request.offerSdp, of: tree.publisher(), pathLoss: .ends)
    let sinkID = tree.addSink(connection.lifetime)
    return TreeAPIAddTreeSinkResult(sinkId: sinkID, answerSdp: answer(with: connection, in: tree, sinkID: sinkID))
  }

  func removeTreeSink(_ request: TreeAPIRemoveTreeSinkParams) throws {
    try trees.tree(request.treeId).removeSink(request.sinkId)
  }

  /// One that is for nobody is dropped.
  func addIceCandidate(_ request: TreeCandidate) async throws {
    try await trees.tree(request.treeId).connections[request.sinkId]?.add(request.ice)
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
