import Basics
import Interfaces
import PeerCore
import PeerRPC
import PeerRuntime

/// Tree's methods, for one client.
@ControlActor
final class TreeMethods: TreeAPIServer, SessionMethods {
  let outlivesSocket = true

  private let trees: Trees
  private weak var client: ClientSession?
  private var afterReply: (() -> Void)?

  init(trees: Trees, client: ClientSession) { (self.trees, self.client) = (trees, client) }

  /// Sources and sinks stay for as long as their media does.
  func leave() {}

  func run(_ method: String, params: JSONValue) async throws(JSONRPCError) -> MethodOutcome {
    do {
      return MethodOutcome(result: try await dispatch(method, params: params), afterReply: afterReply.take())
    } catch {
      throw JSONRPCError(
        tree: error is DispatchError ? .request : .tree, (error as? JSONRPCError)?.message ?? "\(error)")
    }
  }

  func createTree(_ request: TreeAPICreateTreeParams) throws -> String? {
    let id = request.treeId ?? randomToken(length: 26)
    try trees.create(id)
    return request.treeId == nil ? id : nil
  }

  func releaseTree(_ request: TreeName) throws { try trees.release(request.treeId) }

  /// As at Kurento, a source that has no sinks can be replaced. So can one that has stopped sending.
  func setTreeSource(_ request: TreeOffer) async throws -> String {
    let (id, tree) = (request.treeId, try trees.tree(request.treeId))
    let source = try await Guest.publishing(request.offerSdp, as: id, in: id, of: trees.rooms, canRestart: false) { _ in
      if tree.sinks.isEmpty { tree.source?.end() }
    }
    tree.source = source
    source.onEnd = { tree.source = nil }
    if (try? trees.tree(id)) !== tree { source.end() }  // Released meanwhile.
    return answer(of: source, tree: id, sink: nil)
  }

  func removeTreeSource(_ request: TreeName) throws { try trees.tree(request.treeId).source?.end() }

  func addTreeSink(_ request: TreeOffer) async throws -> TreeAPIAddTreeSinkResult {
    let tree = try trees.tree(request.treeId)
    guard let publisher = tree.source?.member else {
      throw JSONRPCError(tree: .tree, "The tree \(request.treeId.quoted) has no source.")
    }
    let sink = try await Guest.watching(publisher, offer: request.offerSdp, of: trees.rooms, canRestart: false)
    tree.sinks[sink.id] = sink
    sink.onEnd = { [id = sink.id] in tree.sinks[id] = nil }
    return TreeAPIAddTreeSinkResult(sinkId: sink.id, answerSdp: answer(of: sink, tree: request.treeId, sink: sink.id))
  }

  func removeTreeSink(_ request: TreeAPIRemoveTreeSinkParams) throws {
    try trees.tree(request.treeId).sinks[request.sinkId]?.end()
  }

  /// One that is malformed, or for nobody, is dropped. The client's own checks then show the server its address.
  func addIceCandidate(_ request: TreeCandidate) async throws {
    let tree = try trees.tree(request.treeId)
    let guest = if let sink = request.sinkId { tree.sinks[sink] } else { tree.source }
    try? await guest?.connection.add(request.ice)
  }

  private func answer(of guest: Guest, tree: String, sink: String?) -> String {
    afterReply = { [weak client] in
      Task { [weak client] in
        for await candidate in guest.connection.localCandidates.release() {
          let notification = TreeAPINotification.iceCandidate(TreeCandidate(candidate, treeId: tree, sinkId: sink))
          client?.notify(notification.method, params: notification.params)
        }
      }
    }
    return guest.answer
  }
}
