import Basics

/// Who publishes in a room, kept from the plugin's events. Janus tells of nobody else by default.
///
/// A user's name is the feed's display name. While another feed has that, its id is added. So a camera that has
/// reconnected gets its name back once Janus drops its old connection.
package struct JanusFeeds {
  /// What to tell the roster.
  package typealias Change = (event: RoomEvent, streams: [String?])

  private var feeds: [String: JanusFeed] = [:]
  private var users: [JanusID: String] = [:]

  package init() {}

  package subscript(user: String) -> JanusFeed? { feeds[user] }

  /// Takes the list of a `joined` event, which is complete. `own` feeds are left out.
  package mutating func replace(with joined: JSONValue, except own: JanusID?) -> [Change] {
    let listed = Self.publishers(in: joined).filter { $0.id != own }
    let gone = Set(users.keys).subtracting(listed.map(\.id))
    return gone.flatMap { remove($0) } + listed.flatMap { set($0) }
  }

  package mutating func apply(_ event: JSONValue) -> [Change] {
    let gone = ["unpublished", "leaving", "kicked"].compactMap { JanusID(event[$0]) }
    return gone.flatMap { remove($0) } + Self.publishers(in: event).flatMap { set($0) }
  }

  private static func publishers(in event: JSONValue) -> [JanusFeed] {
    (event["publishers"]?.array ?? []).compactMap(JanusFeed.init)
  }

  private mutating func set(_ feed: JanusFeed) -> [Change] {
    if let user = users[feed.id] {
      guard feeds.updateValue(feed, forKey: user) != feed else { return [] }
      return [(.participantPublished(user), feed.streamNames)]
    }
    let choices = [feed.display, "\(feed.display)-\(feed.id)"]
    guard feeds.count < Roster.maxParticipants, let user = choices.first(where: { feeds[$0] == nil }) else { return [] }
    users[feed.id] = user
    feeds[user] = feed
    return [(.participantJoined(user), []), (.participantPublished(user), feed.streamNames)]
  }

  private mutating func remove(_ id: JanusID) -> [Change] {
    guard let user = users[id] else { return [] }
    let changes = forget(user)
    guard let (alias, heir) = feeds.first(where: { $0.value.display == user }) else { return changes }
    return changes + forget(alias) + set(heir)
  }

  private mutating func forget(_ user: String) -> [Change] {
    if let feed = feeds.removeValue(forKey: user) { users[feed.id] = nil }
    return [(.participantLeft(user), [])]
  }
}
