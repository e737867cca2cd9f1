import Basics
import PeerCore
import PeerRuntime

/// A room of Janus's VideoRoom plugin.
///
/// One handle is the participant: it hears who comes and goes, and carries what is published. All that is received
/// shares the connection of a `JanusSubscriber`.
@ControlActor
package final class JanusRoom: RemoteRoom {
  /// A handle that has joined the room.
  private struct Participant {
    let handle: Int
    let feed: JanusID
    /// Shows that a subscriber is this participant's, which a room may ask for.
    let privateID: JSONValue?
    /// Janus takes no second offer on a handle whose first one it has refused.
    var hasOffered = false
  }

  package nonisolated let roster: LiveRoster

  private let access: RoomAccess
  private let session: JanusSession
  private var roomID: JanusID
  private var participant: Participant?
  private var feeds = JanusFeeds()
  private var publisher: JanusPublisher?
  private var subscribers: [JanusSubscriber] = []

  package init(joining access: RoomAccess) async throws {
    try RoomClient.check(room: access.room, user: access.user)
    self.access = access
    session = try JanusSession(at: access)
    roster = LiveRoster(room: access.room)
    let number = Int(access.room).flatMap { $0 > 0 && String($0) == access.room ? $0 : nil }
    roomID = number.map(JanusID.number) ?? .text(access.room)
    do {
      try await session.open()
      try await joinFindingKindOfID()
    } catch {
      await session.close()
      throw error
    }
    roster.confirmed.succeed(())
    session.onLoss = { self.lose(to: .disconnected($0)) }
    if access.purpose != .testing { session.onClaim = { try await self.catchUp() } }
  }

  /// Those that are not private.
  package static func rooms(at access: RoomAccess) async throws -> [String] {
    let session = try JanusSession(at: access)
    let reply = try await withCleanUp(session.close) {
      try await session.open()
      return try await session.message(["request": "list"], to: session.attach { _ in })
    }
    guard let rooms = reply.data["list"]?.array else { throw JanusError.malformedReply(to: "list") }
    return rooms.compactMap { JanusID($0["room"])?.description }.sorted()
  }

  /// Left to itself, Janus picks the room's favourite codec, and video that could be copied would be encoded.
  package func publish(_ plan: ConnectionPlan) async throws -> any MediaSession {
    guard let codecs = plan.tracks.first(where: { $0.kind == .video })?.source.codecs, codecs.count > 1 else {
      return try await publish(plan, asking: nil)
    }
    do {
      return try await publish(plan, asking: codecs[0])
    } catch let refusal as JanusError where refusal.code == JanusError.invalidElement {
      return try await publish(plan, asking: nil)
    }
  }

  package func subscribe(to stream: PublishedStream, _ plan: ConnectionPlan) async throws -> any MediaSession {
    try roster.lost.result?.get()
    guard let source = source(of: stream) else {
      throw JanusError("\(stream.user.quoted) does not publish. Wait until they do.", code: JanusError.noSuchFeed)
    }
    let subscription = try JanusSubscription(to: stream, from: source, receiving: plan.receivedCodecs)
    subscribers.removeAll(where: \.isClosed)
    let subscriber = subscribers.first { $0.takes(subscription, plan) } ?? addSubscriber(plan)
    try await subscriber.add(subscription)
    return subscription
  }

  package func probe() -> String {
    let count = roster.participants.count
    return "joined the room \(access.room.quoted) of Janus \(session.serverVersion), "
      + "with \(count) publisher\(count == 1 ? "" : "s") in it"
  }

  package func leave() async {
    await session.close()
    for subscriber in subscribers { await subscriber.close(for: ConnectionError.closed) }
    subscribers = []
  }

  // MARK: Joining

  /// Only a refusal shows whether the server's ids are numbers or strings.
  private func joinFindingKindOfID() async throws {
    do {
      try await join()
    } catch let refusal as JanusError where refusal.code == JanusError.invalidElement {
      guard case .number = roomID else {
        let room = option("room", swift: "Seat.room")
        throw JanusError(
          "This Janus numbers its rooms, so there is no room \(access.room.quoted). "
            + "Give \(room) one of those that 'peerd rooms' lists.", code: JanusError.noSuchRoom)
      }
      roomID = .text(access.room)
      try await join()
    }
  }

  /// It leaves first, if it has joined before.
  private func join() async throws {
    if let earlier = participant.take() { await session.detach(earlier.handle) }
    let handle = try await session.attach { self.receive($0) }
    var request = joinRequest(as: "publisher")
    request["display"] = .string(access.user)
    let joined = try await session.message(request, to: handle).data
    guard let feed = JanusID(joined["id"]) else { throw JanusError.malformedReply(to: "join") }
    participant = Participant(handle: handle, feed: feed, privateID: joined["private_id"])
  }

  private func joinRequest(as type: JSONValue) -> JSONObject {
    var request: JSONObject = ["request": "join", "ptype": type, "room": roomID.json]
    request["pin"] = access.token.map(JSONValue.string)
    request["token"] = access.apiToken.map(JSONValue.string)
    return request
  }

  /// After a broken socket. Only joining gives the publishers' tracks, so a second handle does that for a moment.
  private func catchUp() async throws {
    for subscriber in subscribers { subscriber.mayHaveMissedOffer = true }
    let handle = try await session.attach { [self] message in
      guard message.data["videoroom"] == "joined" else { return }
      announce(feeds.replace(with: message.data, except: participant?.feed))
    }
    try await session.message(joinRequest(as: "publisher"), to: handle)
    await session.detach(handle)
  }

  // MARK: Events

  private func receive(_ message: JanusMessage) {
    let event = message.data
    if event["videoroom"] == "joined" {
      announce(feeds.replace(with: event, except: nil))
    } else if event["videoroom"] == "destroyed" {
      lose(to: .roomClosed)
    } else if event["leaving"] == "ok", event["reason"] == "kicked" {
      lose(to: .evicted)
    } else {
      announce(feeds.apply(event))
      publisher?.receive(message)
    }
  }

  private func announce(_ changes: [JanusFeeds.Change]) {
    guard !changes.isEmpty else { return }
    for change in changes { roster.apply(change.event, streams: change.streams) }
    for subscription in subscribers.flatMap(\.subscriptions)
    where source(of: subscription.stream) != subscription.source {
      subscription.endWithStream()
    }
  }

  private func lose(to event: RoomEvent) {
    roster.apply(event)
    guard case .failure(let error) = roster.lost.result else { return }
    publisher?.lose(to: error)
    for subscription in subscribers.flatMap(\.subscriptions) { subscription.lose(to: error) }
  }

  // MARK: Media

  private func publish(_ plan: ConnectionPlan, asking codec: MediaCodec?) async throws -> any MediaSession {
    try roster.lost.result?.get()
    guard publisher?.isOpen != true else { throw JanusError("This user publishes already. Stop that first.") }
    if participant?.hasOffered != false { try await join() }
    guard let participant else { throw ConnectionError.closed }
    self.participant?.hasOffered = true
    let signaling = JanusPublisher(on: participant.handle, of: session, as: participant.feed, videoCodec: codec)
    publisher = signaling
    return try await SignaledConnection(plan, signaling: signaling)
  }

  /// A participant can watch its own feed, which the roster does not list.
  private func source(of stream: PublishedStream) -> JanusFeed? {
    let own = stream.user == access.user && publisher?.isOpen == true ? publisher?.feed : nil
    return (own ?? feeds[stream.user])?.stream(named: stream.name)
  }

  private func addSubscriber(_ plan: ConnectionPlan) -> JanusSubscriber {
    var request = joinRequest(as: "subscriber")
    request["private_id"] = participant?.privateID
    let subscriber = JanusSubscriber(plan, of: session, joiningWith: request)
    subscribers.append(subscriber)
    return subscriber
  }
}
