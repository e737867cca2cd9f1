import Basics
import Interfaces
import PeerRPC

/// Why a Tree server has refused a request, or cannot be used.
public enum TreeError: DescribedError, Sendable, Equatable {
  case refused(method: String, JSONRPCError)
  case malformedReply(method: String)

  /// What went wrong, for a person to read.
  public var description: String {
    switch self {
    case .refused(let method, let error): "The server refused \(method): \(error). \(Self.advice(method, error))"
    case .malformedReply(let method):
      "The reply to \(method) is not what Kurento Tree sends. Check that the URL is a Tree server's."
    }
  }

  private static func advice(_ method: String, _ error: JSONRPCError) -> String {
    switch (method, TreeErrorCode(rawValue: error.code)) {
    case ("addTreeSink", .tree), ("addTreeSink", .uncaughtException):
      "Check the tree's id, and that it has a source."
    case ("setTreeSource", .tree): "If the tree has a source already, stop that one or choose another id."
    case (_, .request), (_, nil): "Check that the URL is a Tree server's, which ends in /kurento-tree/websocket."
    default: "Check the server's log."
    }
  }
}
