import Basics
import Interfaces

/// The names and tags that make rooms of a bare media server. Other applications rely on them, and
/// docs/reference/kurento-media-server.md describes them.
enum RoomConvention {
  static let userKey = "user"
  static let viewerKey = "viewer"
  static let maxUserLength = 1024
  private static let claimSuffix = " (being made)"

  /// Whoever leaves a pipeline with this tag empty releases it.
  static let temporary = KurentoTag(key: "temporary", value: "true")

  static func publisher(_ user: String) -> KurentoTag { KurentoTag(key: userKey, value: user) }
  static func viewer(_ user: String) -> KurentoTag { KurentoTag(key: viewerKey, value: user) }
  /// For an endpoint that publishes into an application's element. It is no user, even if that pipeline is a room.
  static func feeder(_ user: String) -> KurentoTag { KurentoTag(key: "feeder", value: user) }

  /// A pipeline's name until its maker knows that nobody else is making the room.
  static func claim(to room: String) -> String { room + claimSuffix }
  static func isClaim(_ name: String) -> Bool { name.hasSuffix(claimSuffix) }

  /// Whether a pipeline of that name is the room, or may become it.
  static func name(_ name: String, belongsTo room: String) -> Bool { name == room || name == claim(to: room) }

  /// Reads the value of `getTags`.
  static func tags(in json: JSONValue?) -> [KurentoTag] {
    json?.array?.compactMap { try? KurentoTag(decoding: $0) } ?? []
  }
}
