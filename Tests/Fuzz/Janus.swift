import Basics
import RoomSignaling

/// Janus's messages, one on each line, and the roster that is kept from them.
@Sendable func readJanusMessages(_ bytes: [UInt8]) {
  var feeds = JanusFeeds()
  for line in bytes.split(separator: UInt8(ascii: "\n")) {
    guard let message = JanusMessage(parsing: String(decoding: line, as: UTF8.self)) else { continue }
    _ = (message.error, message.hangUp, message.candidate)
    let isList = message.data["videoroom"] == "joined"
    let changes = isList ? feeds.replace(with: message.data, except: nil) : feeds.apply(message.data)
    if case .participantPublished(let user) = changes.last?.event { precondition(feeds[user] != nil) }
  }
}
