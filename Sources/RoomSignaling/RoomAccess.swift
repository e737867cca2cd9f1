import PeerNet
import PeerRPC

/// What an adapter needs to get in at a server.
package struct RoomAccess: Sendable {
  /// What the client has come for.
  package enum Purpose: Sendable {
    /// Its session is worth keeping through a broken socket.
    case publishing
    /// It waits for publishers. A session that was resumed would miss who came meanwhile.
    case receiving
    /// It tests the server, so it goes over the wire and mends nothing.
    case testing
  }

  /// Without the kind of server that its scheme may have named.
  package var address: String
  package var room: String
  package var user: String
  package var purpose: Purpose
  package var trust = TLSTrust.system
  package var token: String?
  /// Further hosts that may have the token, when the server leads there.
  package var tokenHosts: [HostPattern] = []
  /// Kurento Media Server's: the element of an application's pipeline that stands in for a room.
  package var element: String?
  /// Janus's own, beside the room's PIN in `token`.
  package var apiSecret: String?
  package var apiToken: String?

  package init(address: String, room: String, user: String, purpose: Purpose) {
    self.address = address
    self.room = room
    self.user = user
    self.purpose = purpose
  }
}
