import Basics
import Interfaces
import PeerRPC
import PeerRuntime

/// A tree's source is the user of the tree's name in the room of that name.
@ControlActor
final class Tree {
  var source: Guest?
  var sinks: [String: Guest] = [:]
}

/// Every tree of a server. They belong to no session.
@ControlActor
final class Trees {
  private static let capacity = 1024

  let rooms: Rooms
  /// Oldest first.
  private var trees: [(id: String, tree: Tree)] = []

  init(rooms: Rooms) { self.rooms = rooms }

  /// At the limit, the oldest that is not in use makes way: a client that died never releases its tree.
  func create(_ id: String) throws(JSONRPCError) {
    guard (1...Rooms.maxName).contains(id.utf8.count) else {
      throw JSONRPCError(tree: .tree, "A tree's id must have 1 to \(Rooms.maxName) bytes.")
    }
    guard !trees.contains(where: { $0.id == id }) else { return }
    if trees.count >= Self.capacity {
      guard let idle = trees.firstIndex(where: { $0.tree.source == nil && $0.tree.sinks.isEmpty }) else {
        throw JSONRPCError(tree: .tree, "The server has \(Self.capacity) trees in use, which is its limit.")
      }
      trees.remove(at: idle)
    }
    trees.append((id, Tree()))
  }

  func tree(_ id: String) throws(JSONRPCError) -> Tree {
    guard let tree = trees.first(where: { $0.id == id })?.tree else {
      throw JSONRPCError(tree: .tree, "There is no tree \(id.quoted).")
    }
    return tree
  }

  func release(_ id: String) throws(JSONRPCError) {
    try tree(id).source?.end()
    trees.removeAll { $0.id == id }
  }
}

extension JSONRPCError {
  init(tree code: TreeErrorCode, _ message: String) { self.init(code: code.rawValue, message: message) }
}
