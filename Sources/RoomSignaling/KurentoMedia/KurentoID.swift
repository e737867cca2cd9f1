import Basics

/// The id of an object at Kurento Media Server. Its length is bounded, since the server chooses it and it is kept.
struct KurentoID: Hashable, Comparable, Sendable {
  static let manager = KurentoID(checked: "manager_ServerManager")
  static let maxLength = 512

  let text: String

  init?(_ json: JSONValue?) {
    guard let text = json?.string, (1...Self.maxLength).contains(text.utf8.count) else { return nil }
    self.text = text
  }

  private init(checked text: String) { self.text = text }

  /// Leaves out whatever is no id.
  static func list(_ json: JSONValue?) -> [KurentoID] { json?.array?.compactMap(KurentoID.init) ?? [] }

  var json: JSONValue { .string(text) }

  /// An element's id is its parent's, a slash, and a part of its own. A pipeline has no parent.
  var parent: KurentoID? { text.lastIndex(of: "/").map { KurentoID(checked: String(text[..<$0])) } }

  static func < (left: KurentoID, right: KurentoID) -> Bool { left.text < right.text }
}
