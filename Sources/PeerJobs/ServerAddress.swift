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
    case janus
    /// A pipeline of Kurento Media Server.
    case kurento
    case element(String)
  }

  private static let examples =
    "wss://example.org:8443/room, janus+wss://example.org:8989, kurento+wss://example.org:8433/kurento "
    + "or https://example.org/NAME/whip"

  package let kind: Kind
  package let url: WebURL
  package let seat: Seat
  private let text: String
  private let treeLeftovers = KurentoTree.Leftovers()

  /// With a tree in the seat, a WebSocket is Tree unless its path ends in `/room`. So one job can use both.
  package init(_ text: String, as seat: Seat) throws(NetworkError) {
    guard let url = WebURL(ServerScheme.transportURL(of: text)) else {
      throw .malformedURL(withoutSecrets(text), example: Self.examples)
    }
    self.text = text
    self.url = url
    self.seat = seat
    kind =
      switch ServerScheme(of: text) {
      case .janus: .janus
      case .kurento: seat.element.map(Kind.element) ?? .kurento
      case nil where url.scheme.hasPrefix("http"): .http
      case nil where url.path.hasSuffix("/room"): .room
      case nil: seat.tree.map(Kind.tree) ?? .room
      }
  }

  /// Whether it leads to one stream, and not to a room with users in it.
  package var namesOneStream: Bool { ![.room, .janus, .kurento].contains(kind) }

  /// Whether the address is evidently WHEP's.
  var isReceiveOnly: Bool { kind == .http && segments.last == "whep" }

  /// What the one stream of a tree, an element or an HTTP address is called, as in a recording's name.
  package var streamName: String {
    if case .tree(let tree) = kind { return tree }
    // An element's id starts with its pipeline's.
    if case .element(let id) = kind { return id.split(separator: "/").last.map(String.init) ?? id }
    return segments.last { $0 != "whip" && $0 != "whep" }.map(percentDecoded) ?? url.authority.host
  }

  /// The room that recordings name. An address that leads to one stream is a room of its own.
  var roomName: String { namesOneStream ? streamName : seat.room }

  /// Which setting tells one stream from another, if the user's name does not.
  var streamSetting: Setting? {
    switch kind {
    case .room, .janus, .kurento: nil
    case .element: .element
    case .tree: .tree
    case .http: .to
    }
  }

  package var description: String {
    switch kind {
    case .room, .janus, .kurento: "\(withoutSecrets(text)) as \(seat.user.quoted) in the room \(seat.room.quoted)"
    case .tree(let tree): "the tree \(tree.quoted) at \(withoutSecrets(text))"
    case .element(let id): "the element \(id.quoted) at \(withoutSecrets(text))"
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
      } else if purpose == .testing || ServerScheme(of: text) != nil {
        try await joinOverNetwork(for: purpose)
      } else {
        try await joinInProcess { try await joinOverNetwork(for: purpose) }
      }
    seat.presence?.enter(room)
    return room
  }

  @ControlActor
  private func joinOverNetwork(for purpose: RoomAccess.Purpose) async throws -> any RemoteRoom {
    let access = access(for: purpose)
    switch kind {
    case .room:
      return try await MistakenServer.explainingFailure(at: access) { try await KurentoRoom(joining: access) }
    case .tree(let tree): return try await KurentoTree(tree, joining: access, leftovers: treeLeftovers)
    case .http: return try WHIPRoom(url: url, streamName: streamName, access: access)
    case .janus: return try await JanusRoom(joining: access)
    case .kurento: return try await KurentoPipeline(joining: access)
    case .element(let id): return try await KurentoElement(id, streamName: streamName, joining: access)
    }
  }

  /// The names of the server's rooms.
  @ControlActor
  package func rooms() async throws -> [String] {
    let access = access(for: .testing)
    switch kind {
    case .room, .tree, .http:
      return try await MistakenServer.explainingFailure(at: access) {
        try await KurentoRoom.rooms(at: access, url: url)
      }
    case .janus: return try await JanusRoom.rooms(at: access)
    case .kurento, .element: return try await KurentoPipeline.rooms(at: access)
    }
  }

  private func access(for purpose: RoomAccess.Purpose) -> RoomAccess {
    let address = ServerScheme.transportURL(of: text)
    var access = RoomAccess(address: address, room: seat.room, user: seat.user, purpose: purpose)
    access.trust = seat.trust
    access.token = seat.token
    access.tokenHosts = seat.tokenHosts
    access.element = seat.element
    access.apiSecret = seat.apiSecret
    access.apiToken = seat.apiToken
    return access
  }

  /// Refuses what is surely a slip: a tree or an element with no server for it, the reverse, and publishing to WHEP.
  ///
  /// With `isOnlyServer` off, the job has a further address, which the tree or the element may be meant for.
  static func check(_ texts: [String], as seat: Seat, publishing: Bool, isOnlyServer: Bool = true) throws {
    let addresses = try texts.map { try ServerAddress($0, as: seat) }
    for address in addresses {
      try address.checkTreeIsNamed(by: .tree)
      if publishing, address.isReceiveOnly {
        throw UsageError.conflict("Publishing", "the WHEP address \(address), which is for watching,")
      }
    }
    guard isOnlyServer else { return }
    let kinds = addresses.map(\.kind)
    if let tree = seat.tree, !kinds.contains(.tree(tree)) {
      throw UsageError.required("A URL such as wss://example.org:8890/kurento-tree/websocket, which --tree needs,")
    }
    if let element = seat.element, !kinds.contains(.element(element)) {
      throw UsageError.required("A URL such as kurento+ws://example.org:8888/kurento, which --element needs,")
    }
  }

  /// Whether both lead to the same host and port.
  static func isOneServer(_ first: String, _ second: String) -> Bool {
    WebURL(ServerScheme.transportURL(of: first))?.authority == WebURL(ServerScheme.transportURL(of: second))?.authority
  }

  func checkTreeIsNamed(by setting: Setting) throws(UsageError) {
    guard kind == .room, segments.contains("kurento-tree") else { return }
    throw .required("--\(setting.name) ID, which a Tree server's URL needs,")
  }

  private var segments: [String] { url.path.split(separator: "/").map(String.init) }
}
