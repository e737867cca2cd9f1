import Basics
import PeerNet
import PeerRuntime

/// `/ROOM[/USER]/whip` or `…/whep`, and below that a session's id.
package struct WHIPRoute: Sendable {
  package let room: String
  private let user: String?
  package let isPublishing: Bool
  package let session: String?

  /// `path` is not percent-encoded.
  package init?(path: String) {
    let segments = path.split(separator: "/").map(String.init)
    guard let verb = segments.lastIndex(where: { $0 == "whip" || $0 == "whep" }), (1...2).contains(verb),
      segments.count <= verb + 2
    else { return nil }
    room = segments[0]
    user = verb == 2 ? segments[1] : nil
    isPublishing = segments[verb] == "whip"
    session = segments.dropFirst(verb + 1).first
  }

  /// The user that the address names, or else the one who is named like the room.
  package var userName: String { user ?? room }

  package func check(_ grant: Grant) throws(AccessError) {
    try grant.check(isPublishing ? .publish : .watch, in: room, as: isPublishing ? userName : nil)
  }

  func path(ofSession id: String) -> String {
    [room, user, isPublishing ? "whip" : "whep", id].compactMap { $0.map { "/" + percentEncoded($0) } }.joined()
  }

  /// Whom a viewer gets: `userName`, or if the address names no user, the first who publishes.
  @ControlActor
  package func publisher(in hub: Hub) throws(WHIPRefusal) -> Hub.Participant {
    let publishers = hub.room(named: room)?.participants.filter(\.isPublishing) ?? []
    if let named = publishers.first(where: { $0.name == userName }) { return named }
    if let user { throw WHIPRefusal(404, "\(user.quoted) is not publishing in \(room.quoted).") }
    guard let first = publishers.first else { throw WHIPRefusal(404, "Nobody is publishing in \(room.quoted).") }
    return first
  }
}
