import Basics
import PeerNet
import PeerRPC
import PeerRuntime
import RoomSignaling

/// A server's address and who a job is there. This is the one place that tells the protocols apart.
package struct ServerAddress: Sendable, CustomStringConvertible {
  package enum Kind: Sendable, Equatable {
    case room
    case tree(String)
    /// WHIP for a publisher, and WHEP for a subscriber.
    case http
  }

  package let kind: Kind
  package let url: WebURL
  package let seat: Seat
  private let text: String
  private let treeLeftovers = KurentoTree.Leftovers()

  /// With a tree in the seat, a WebSocket is Tree unless its path ends in `/room`. So one job can use both.
  package init(_ text: String, as seat: Seat) throws(NetworkError) {
    guard let url = WebURL(text) else {
      throw .malformedURL(withoutSecrets(text), example: "wss://example.org:8443/room or https://example.org/NAME/whip")
    }
    self.text = text
    self.url = url
    self.seat = seat
    kind =
      url.scheme.hasPrefix("http") ? .http : url.path.hasSuffix("/room") ? .room : seat.tree.map(Kind.tree) ?? .room
  }

  /// Whether it leads to one stream, and not to a room with users in it.
  var namesOneStream: Bool { kind != .room }

  /// Whether the address is evidently WHEP's.
  var isReceiveOnly: Bool { kind == .http && segments.last == "whep" }

  /// What the one stream of a tree or an HTTP address is called, as in a recording's name.
  package var streamName: String {
    if case .tree(let tree) = kind { return tree }
    return segments.last { $0 != "whip" && $0 != "whep" }.map(percentDecoded) ?? url.authority.host
  }

  /// The room that recordings name. An address that leads to one stream is a room of its own.
  var roomName: String { namesOneStream ? streamName : seat.room }

  /// Which setting tells one stream from another, if the user's name does not.
  var streamSetting: Setting? {
    switch kind {
    case .room: nil
    case .tree: .tree
    case .http: .to
    }
  }

  package var description: String {
    switch kind {
    case .room: "\(withoutSecrets(text)) as \(seat.user.quoted) in the room \(seat.room.quoted)"
    case .tree(let tree): "the tree \(tree.quoted) at \(withoutSecrets(text))"
    case .http: withoutSecrets(text)
    }
  }

  /// All that can be received there, for the log.
  var contents: String { namesOneStream ? description : "the room \(seat.room.quoted)" }

  /// As in "Receiving 'ana' from …", for the log.
  func origin(of stream: PublishedStream) -> String {
    (namesOneStream ? "" : stream.user.quoted + " ") + "from \(self)"
  }

  /// Runs `body` in the room, and leaves whatever happens.
  nonisolated(nonsending) func whileJoined<Result>(
    for purpose: RoomAccess.Purpose, _ body: nonisolated(nonsending) (any RemoteRoom) async throws -> Result
  ) async throws -> Result {
    let room = try await join(for: purpose)
    let leave: @Sendable () async -> Void = {
      await seat.presence?.leave(room)
      await room.leave()
    }
    return try await withCleanUp(leave) { try await body(room) }
  }

  @ControlActor
  private func join(for purpose: RoomAccess.Purpose) async throws -> any RemoteRoom {
    let room =
      if let makeRoom = seat.makeRoom {
        try await makeRoom()
      } else if purpose == .testing {
        try await joinOverNetwork(for: purpose)
      } else {
        try await joinInProcess { try await joinOverNetwork(for: purpose) }
      }
    seat.presence?.enter(room)
    return room
  }

  @ControlActor
  private func joinOverNetwork(for purpose: RoomAccess.Purpose) async throws -> any RemoteRoom {
    var access = RoomAccess(address: text, room: seat.room, user: seat.user, purpose: purpose)
    access.trust = seat.trust
    access.token = seat.token
    access.tokenHosts = seat.tokenHosts
    return switch kind {
    case .room: try await KurentoRoom(joining: access)
    case .tree(let tree): try await KurentoTree(tree, joining: access, leftovers: treeLeftovers)
    case .http: try WHIPRoom(url: url, streamName: streamName, access: access)
    }
  }

  /// Refuses what is surely a slip: a tree with no Tree server, or the reverse, and publishing to WHEP.
  static func check(_ texts: [String], as seat: Seat, publishing: Bool, needsTree: Bool = true) throws {
    let addresses = try texts.map { try ServerAddress($0, as: seat) }
    for address in addresses {
      try address.checkTreeIsNamed(by: .tree)
      if publishing, address.isReceiveOnly {
        throw UsageError.conflict("Publishing", "the WHEP address \(address), which is for watching,")
      }
    }
    guard let tree = seat.tree, needsTree, !addresses.contains(where: { $0.kind == .tree(tree) }) else { return }
    throw UsageError.required("A URL such as wss://example.org:8890/kurento-tree/websocket, which --tree needs,")
  }

  func checkTreeIsNamed(by setting: Setting) throws(UsageError) {
    guard kind == .room, segments.contains("kurento-tree") else { return }
    throw .required("--\(setting.name) ID, which a Tree server's URL needs,")
  }

  private var segments: [String] { url.path.split(separator: "/").map(String.init) }
}
