import Basics
import Interfaces
import PeerRPC
import PeerRuntime

/// One source and its sinks. The source is the user of the tree's name in the room of that name.
@ControlActor
package final class Tree {
  let id: String
  private let hub: Hub
  private var source: Hub.Participant?
  private var sinks: [String: Lifetime] = [:]
  /// Those that take candidates, by the sink's id. The source's is under nil.
  private(set) var connections: [String?: ServedConnection] = [:]
  private var isReleased = false

  fileprivate init(id: String, hub: Hub) {
    self.id = id
    self.hub = hub
  }

  fileprivate var isIdle: Bool { source == nil && sinks.isEmpty }

  /// As at Kurento, a source that has no sinks can be replaced. So can one that has stopped sending.
  package func setSource(_ feed: Hub.Feed) async throws(HubError) {
    if sinks.isEmpty { removeSource() }
    source = try await hub.publish(feed, in: id, as: id)
    feed.lifetime.onEnd { self.source = nil }
    if isReleased { removeSource() }
  }

  func removeSource() { source?.lifetime.end() }

  package func publisher() throws(JSONRPCError) -> Hub.Participant {
    guard let source else { throw JSONRPCError(tree: .tree, "The tree \(id.quoted) has no source.") }
    return source
  }

  /// Counts a viewer of `publisher` as a sink until it ends, and returns its id.
  @discardableResult
  package func addSink(_ viewer: Lifetime) -> String {
    let sinkID = randomToken(length: 26)
    sinks[sinkID] = viewer
    viewer.onEnd { self.sinks[sinkID] = nil }
    return sinkID
  }

  func removeSink(_ sinkID: String) { sinks[sinkID]?.end() }

  func register(_ connection: ServedConnection, sinkID: String?) {
    connections[sinkID] = connection
    connection.lifetime.onEnd { self.connections[sinkID] = nil }
  }

  fileprivate func release() {
    isReleased = true
    removeSource()
  }
}

/// Every tree of a server. They belong to no session.
@ControlActor
package final class Trees {
  private static let maxTrees = 1024

  private let hub: Hub
  /// Oldest first.
  private var trees: [Tree] = []

  package init(hub: Hub) { self.hub = hub }

  /// At the limit, the oldest that is not in use makes way: a client that died never releases its tree.
  package func create(_ id: String) throws(JSONRPCError) {
    guard Hub.isValid(name: id) else {
      throw JSONRPCError(tree: .tree, "A tree's id must have 1 to \(Hub.maxNameBytes) bytes.")
    }
    guard !trees.contains(where: { $0.id == id }) else { return }
    if trees.count >= Self.maxTrees {
      guard let idle = trees.firstIndex(where: \.isIdle) else {
        throw JSONRPCError(tree: .tree, "The server has \(Self.maxTrees) trees in use, which is its limit.")
      }
      trees.remove(at: idle).release()
    }
    trees.append(Tree(id: id, hub: hub))
  }

  package func tree(_ id: String) throws(JSONRPCError) -> Tree {
    guard let tree = trees.first(where: { $0.id == id }) else {
      throw JSONRPCError(tree: .tree, "There is no tree \(id.quoted).")
    }
    return tree
  }

  /// For a source that has left, and does not know whether another has taken its place.
  package func releaseIfIdle(_ id: String) {
    if (try? tree(id))?.isIdle == true { try? release(id) }
  }

  func release(_ id: String) throws(JSONRPCError) {
    try tree(id).release()
    trees.removeAll { $0.id == id }
  }
}

extension Grant {
  package func checkSource(ofTree id: String) throws(AccessError) { try check(.publish, in: id, as: id) }
}
