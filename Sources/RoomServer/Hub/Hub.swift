import Basics
import PeerRuntime

/// A server's rooms, who is in them, what they publish and who watches it. It knows no protocol and opens no socket.
@ControlActor
package final class Hub {
  package struct Limits: Sendable {
    package var maxRooms = 1024
    /// In one room.
    package var maxParticipants = 1024
    /// How long a publisher has to be silent before another may take its name.
    package var maxSilence = Duration.seconds(1)

    package init() {}
  }

  /// It exists while someone is in it.
  @ControlActor
  package final class Room {
    package let name: String
    /// In the order of joining.
    package fileprivate(set) var participants: [Participant] = []

    fileprivate init(name: String) { self.name = name }

    package func participant(named name: String) -> Participant? { participants.first { $0.name == name } }

    func announce(_ event: Event, except excluded: Participant? = nil) {
      for participant in participants where participant !== excluded {
        if case .message = event, !participant.grant.rights.contains(.chat) { continue }
        participant.onEvent(event)
      }
    }
  }

  /// What a participant hears of its room.
  package enum Event: Sendable, Equatable {
    case joined(user: String)
    /// Their streams have ended too.
    case left(user: String)
    /// Nil names the main stream.
    case published(user: String, streamNames: [String?])
    case unpublished(user: String)
    /// A participant's own messages come back too.
    case message(String, from: String)
    /// The participant's own token has run out.
    case expired
    /// The server is stopping.
    case roomClosed
  }

  package nonisolated static let maxNameBytes = 256
  package nonisolated static let maxMessageBytes = 16 << 10
  /// Of one participant.
  package nonisolated static let maxStreams = 8

  package private(set) var isClosed = false
  private let limits: Limits
  private var rooms: [String: Room] = [:]

  package init(limits: Limits = Limits()) { self.limits = limits }

  package var roomNames: [String] { rooms.keys.sorted() }

  package func room(named name: String) -> Room? { rooms[name] }

  /// The user stays until `lifetime` or the grant ends.
  package func join(
    _ roomName: String, as user: String, under grant: Grant = .everything, for lifetime: Lifetime = Lifetime()
  ) throws(HubError)
    -> Participant
  {
    do { try grant.check(in: roomName, as: user) } catch { throw .forbidden(error) }
    guard !isClosed else { throw .closed }
    guard !lifetime.hasEnded else { throw .streamEnded }
    guard Self.isValid(name: user), Self.isValid(name: roomName) else { throw .invalidName }
    if let holder = rooms[roomName]?.participant(named: user) {
      // A program that was killed and restarted need not wait for its old session to lapse.
      guard holder.isAbandoned() else { throw .nameTaken(user: user, room: roomName) }
      holder.lifetime.end()
    }
    guard rooms[roomName] != nil || rooms.count < limits.maxRooms else { throw .tooManyRooms(limit: limits.maxRooms) }
    let room = rooms[roomName] ?? Room(name: roomName)
    guard room.participants.count < limits.maxParticipants else { throw .roomFull(limit: limits.maxParticipants) }

    let participant = Participant(name: user, room: room, grant: grant, lifetime: lifetime)
    room.announce(.joined(user: user))
    room.participants.append(participant)
    rooms[roomName] = room
    lifetime.onEnd { self.remove(participant) }
    grant.limit(lifetime) { participant.onEvent(.expired) }
    Log.debug("\(user.quoted) joined \(roomName.quoted)")
    return participant
  }

  /// Joins a publisher that is in the room only for its media, such as an encoder.
  ///
  /// An earlier one of that name makes way if it has stopped sending, so that an encoder which crashed can come back
  /// without waiting for its old connection to time out.
  @discardableResult
  package func publish(_ feed: Feed, in roomName: String, as user: String) async throws(HubError) -> Participant {
    if let holder = rooms[roomName]?.participant(named: user), let earlier = holder.feed,
      earlier.lifetime === holder.lifetime, await isSilent(earlier)
    {
      earlier.lifetime.end()
    }
    let participant = try join(roomName, as: user, for: feed.lifetime)
    try participant.publish(feed)
    return participant
  }

  /// Tells everyone that their room has closed, and then removes them.
  package func close() {
    isClosed = true
    for room in rooms.values { room.announce(.roomClosed) }
    for participant in rooms.values.flatMap(\.participants) { participant.lifetime.end() }
  }

  package nonisolated static func isValid(name: String) -> Bool { (1...maxNameBytes).contains(name.utf8.count) }

  private func remove(_ participant: Participant) {
    let room = participant.room
    room.participants.removeAll { $0 === participant }
    if room.participants.isEmpty { rooms[room.name] = nil }
    participant.release()
    room.announce(.left(user: participant.name))
    Log.debug("\(participant.name.quoted) left \(room.name.quoted)")
  }

  private func isSilent(_ feed: Feed) async -> Bool {
    let before = await feed.packetCount()
    try? await Task.sleep(for: limits.maxSilence)
    return await feed.packetCount() == before
  }
}
