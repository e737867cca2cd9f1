import Basics
import PeerNet
import PeerRPC
import RoomSignaling
import Synchronization

/// A server's address and who a job is there. This is the one place that tells the protocols apart.
package final class Endpoint: Sendable, CustomStringConvertible {
  package enum Kind: Sendable, Equatable {
    case room
    case tree(String)
    /// WHIP for a publisher, and WHEP for a subscriber.
    case http
  }

  package let kind: Kind
  package let url: WebURL
  package let seat: Seat
  private let address: String
  /// What a Tree server could not be told to free, which the next contact frees.
  private let leftovers = Mutex<Set<TreeBranch.Name>>([])

  /// With a tree in the seat, a WebSocket is Tree unless its path ends in `/room`. So one job can use both.
  package init(_ address: String, as seat: Seat) throws(NetworkError) {
    guard let url = WebURL(address) else {
      throw .malformedURL(
        withoutSecrets(address), example: "wss://example.org:8443/room or https://example.org/NAME/whip")
    }
    (self.address, self.url, self.seat) = (address, url, seat)
    kind =
      url.scheme.hasPrefix("http") ? .http : url.path.hasSuffix("/room") ? .room : seat.tree.map(Kind.tree) ?? .room
  }

  /// Whether the address is evidently WHEP's.
  package var onlyPlays: Bool { kind == .http && segments.last == "whep" }

  /// What the one stream of a tree or an HTTP address is called, as in a recording's name.
  package var streamName: String {
    if case .tree(let tree) = kind { return tree }
    return segments.last { $0 != "whip" && $0 != "whep" }.map(percentDecoded) ?? url.authority.host
  }

  package var description: String {
    switch kind {
    case .room: "\(withoutSecrets(address)) as \(seat.user.quoted) in the room \(seat.room.quoted)"
    case .tree(let tree): "the tree \(tree.quoted) at \(withoutSecrets(address))"
    case .http: withoutSecrets(address)
    }
  }

  /// Runs `body` with a way to the server, from which it can take any number of channels, and leaves whatever happens.
  ///
  /// `resumes` lets a room's session move to a new socket.
  package func whileOpen<Result>(resumes: Bool = false, _ body: (any Gateway) async throws -> Result) async throws
    -> Result
  {
    switch kind {
    case .room:
      return try await seat.whileJoined(at: address, resumes: resumes) { try await body(RoomGateway($0)) }
    case .http:
      return try await body(
        WHIPGateway(url: url, as: address, trust: seat.trust, token: seat.token, tokenHosts: seat.tokenHosts))
    case .tree(let tree):
      let client = try await TreeClient(url: address, trust: seat.trust, token: seat.token)
      let close: @Sendable () async -> Void = {
        await client.close()
        let unfreed = await client.made
        self.leftovers.withLock { $0.formUnion(unfreed) }
      }
      return try await withCleanUp(close) {
        let unfreed = leftovers.withLock { names in
          defer { names = [] }
          return names
        }
        try await client.open(freeing: unfreed)
        return try await body(TreeGateway(tree: tree, client: client))
      }
    }
  }

  /// Refuses what is surely a slip: a tree with no Tree server, or the reverse, and publishing to WHEP.
  static func check(_ addresses: [String], as seat: Seat, publishing: Bool, needsTree: Bool = true) throws {
    let endpoints = try addresses.map { try Endpoint($0, as: seat) }
    for endpoint in endpoints {
      try endpoint.checkTreeIsNamed(by: .tree)
      if publishing, endpoint.onlyPlays {
        throw UsageError.conflict("Publishing", "the WHEP address \(endpoint), which is for watching,")
      }
    }
    guard let tree = seat.tree, needsTree, !endpoints.contains(where: { $0.kind == .tree(tree) }) else { return }
    throw UsageError.required("A URL such as wss://example.org:8890/kurento-tree/websocket, which --tree needs,")
  }

  func checkTreeIsNamed(by setting: Setting) throws(UsageError) {
    guard kind == .room, segments.contains("kurento-tree") else { return }
    throw .required("--\(setting.name) ID, which a Tree server's URL needs,")
  }

  private var segments: [String] { url.path.split(separator: "/").map(String.init) }
}
