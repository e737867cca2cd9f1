import Basics
import Glibc
import ICEAgent
import PeerNet
import PeerRPC
import PeerRuntime
import RoomSignaling

/// Who a job is at a server, and how it gets there.
public struct Seat: Sendable {
  /// The room to join.
  public var room: String
  /// The name to join under.
  public var user: String
  /// With this, a WebSocket whose path does not end in `/room` is a Kurento Tree server's.
  public var tree: String?
  /// With this, a `kurento+ws` URL leads to that element of an application's pipeline, and not to a room.
  public var element: String?
  /// Which certificates to accept.
  public var trust = TLSTrust.system
  /// At Janus it is the room's PIN.
  public var token: String?
  /// What a Janus server itself asks for.
  public var apiSecret: String?
  /// A Janus server's token, stored or signed.
  public var apiToken: String?
  /// Further hosts that may have the token, when a WHIP or WHEP server leads there.
  public var tokenHosts: [HostPattern] = []
  /// How media gets through the network.
  public var network = NetworkConfiguration()
  package var presence: Presence?
  /// Nil is the adapter that the server's address names.
  package var makeRoom: (@Sendable () async throws -> any RemoteRoom)?
  package var clock = RetryClock.real

  /// The user defaults to this host's name.
  public init(room: String = "lobby", user: String? = nil) {
    self.room = room
    self.user = user ?? Self.hostName
  }

  /// Those that it takes to reach a server at all.
  package static let accessSettings: [Setting] =
    [.token, .tokenFile, .apiSecret, .apiSecretFile, .apiToken, .apiTokenFile, .caFile, .insecure]
  package static let settings: [Setting] =
    [.room, .user, .tree, .element] + accessSettings + [.tokenHost] + NetworkConfiguration.settings

  /// `role` tells this job's default name from that of a publisher on the same host.
  package init(_ settings: Settings, role: String? = nil) throws {
    try self.init(unchecked: settings, role: role)
    try RoomClient.check(room: room, user: user)
  }

  init(unchecked settings: Settings, role: String?) throws(UsageError) {
    self.init(
      room: settings.text(.room) ?? "lobby", user: settings.text(.user) ?? role.map { "\(Self.hostName)-\($0)" })
    tree = settings.text(.tree)
    if tree?.isEmpty == true { throw .missingValue(setting: Setting.tree.name, example: "ID") }
    element = settings.text(.element)
    if element?.isEmpty == true { throw .missingValue(setting: Setting.element.name, example: "ID") }
    switch (settings.text(.caFile), try settings.isOn(.insecure)) {
    case (nil, let isInsecure): trust = isInsecure ? .insecure : .system
    case (let path?, false): trust = .caFile(path)
    case (_?, true): throw UsageError.conflict("--ca-file", "--insecure")
    }
    token = try settings.token()
    apiSecret = try settings.token(.apiSecret, orFile: .apiSecretFile)
    apiToken = try settings.token(.apiToken, orFile: .apiTokenFile)
    network = try NetworkConfiguration(settings)
    network.trust = trust
    tokenHosts = try settings.tokenHosts()
  }

  private static var hostName: String {
    var bytes = [CChar](repeating: 0, count: 256)
    gethostname(&bytes, bytes.count - 1)
    let name = bytes.prefix { $0 != 0 && $0 != 0x2E }.map { Character(Unicode.Scalar(UInt8(bitPattern: $0))) }
    return name.isEmpty ? "peerd" : String(name.map { $0.isASCII && ($0.isLetter || $0.isNumber) ? $0 : "-" })
  }
}
