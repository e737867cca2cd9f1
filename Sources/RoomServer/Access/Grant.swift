import Basics
import PeerRuntime

/// What a client may do at a server, where, as whom, and until when.
public struct Grant: Sendable, Equatable {
  /// What a token can allow.
  public struct Rights: OptionSet, Sendable {
    /// A bit for each right.
    public let rawValue: Int

    /// From a bit for each right.
    public init(rawValue: Int) { self.rawValue = rawValue }

    /// Receive streams, take snapshots and list rooms.
    public static let watch = Rights(rawValue: 1)
    /// Send streams.
    public static let publish = Rights(rawValue: 2)
    /// Read and write the chat, and use a publisher's data channels.
    public static let chat = Rights(rawValue: 4)

    private static let named: [(name: String, right: Rights)] = [
      ("watch", .watch), ("publish", .publish), ("chat", .chat),
    ]

    package init?(named name: some StringProtocol) {
      guard let found = Self.named.first(where: { $0.name == name }) else { return nil }
      self = found.right
    }

    package var names: [String] { Self.named.filter { contains($0.right) }.map(\.name) }
  }

  package static let everything = Grant(can: [.watch, .publish, .chat])

  /// A participant hears why it is removed this long before its connections and its socket close.
  static let farewellTime = Duration.milliseconds(100)

  /// What it allows.
  public var rights: Rights
  /// Nil is every room.
  public var room: String?
  /// The name that it joins or publishes under. Nil is any.
  public var user: String?
  /// As time since 1970. Only a client that needs no signed token has none.
  package var expiry: Duration?

  /// Without `room` it holds for every room, and without `user` for any name.
  public init(can rights: Rights, room: String? = nil, user: String? = nil) {
    self.rights = rights
    self.room = room
    self.user = user
  }

  /// Nil names nothing to check.
  package func check(_ right: Rights = [], in room: String? = nil, as user: String? = nil) throws(AccessError) {
    guard rights.contains(right) else { throw .lacks(right.subtracting(rights).names.joined(separator: " and ")) }
    if let room, let own = self.room, !room.utf8.elementsEqual(own.utf8) { throw .otherRoom(own) }
    if let user, let own = self.user, !user.utf8.elementsEqual(own.utf8) { throw .otherUser(own) }
  }

  /// Ends `lifetime` when the grant expires, after calling `farewell`.
  @ControlActor
  package func limit(
    _ lifetime: Lifetime, after grace: Duration = .zero, farewell: @escaping @ControlActor () -> Void = {}
  ) {
    guard let expiry else { return }
    let timer = Task {
      try await sleepInSteps(for: max(.zero, expiry - wallClockTime()) + grace)
      farewell()
      lifetime.end()
    }
    lifetime.onEnd(timer.cancel)
  }
}

/// Why a client is not let in, or may not do what it asks.
package enum AccessError: DescribedError, Equatable {
  case noToken
  case malformedToken(reason: String)
  case wrongSignature
  case expired
  case notYetValid
  case lacks(String)
  case otherRoom(String)
  case otherUser(String)

  package var httpStatus: Int {
    switch self {
    case .noToken, .malformedToken, .wrongSignature, .expired, .notYetValid: 401
    case .lacks, .otherRoom, .otherUser: 403
    }
  }

  package var description: String {
    switch self {
    case .noToken: "This server needs its token. Send it as a bearer token, or add ?token=… to the address."
    case .malformedToken(let reason): "The token cannot be used: \(reason). Get a new one."
    case .wrongSignature: "The token was not signed with this server's secret. Get a new one."
    case .expired: "The token has expired. Get a new one."
    case .notYetValid: "The token is not valid yet. Check the clocks of the server and of whoever made it."
    case .lacks(let right): "The token has no right to \(right). Get one that has."
    case .otherRoom(let room): "The token is for the room \(room.quoted) only. Use that room, or another token."
    case .otherUser(let user): "The token is for the user \(user.quoted) only. Use that name, or another token."
    }
  }
}
