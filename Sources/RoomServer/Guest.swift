import Basics
import Interfaces
import PeerCore
import PeerRPC
import PeerRuntime
import PeerTracks

/// One connection that came by WHIP, WHEP or Tree. A publisher is a member of its room, and a viewer is not.
@ControlActor
final class Guest {
  let id = randomToken(length: 26)
  let connection: PeerConnection
  /// Runs once, whoever ends it.
  var onEnd: () -> Void = {}
  private(set) var hasEnded = false
  private(set) var answer = ""
  /// Itself as a publisher, or whom it watches.
  private(set) var member: Member?

  private let rooms: Rooms

  /// One that cannot restart ICE ends as soon as its path is dead.
  private init(_ plan: ConnectionPlan, rooms: Rooms, canRestart: Bool) throws {
    (self.rooms, connection) = (rooms, try rooms.openConnection(plan))
    Task {
      for await _ in connection.pathLosses where !canRestart { break }
      end()
    }
  }

  /// An earlier guest of that name makes way if it has stopped sending. `accept` may refuse the answer.
  static func publishing(
    _ offer: String, as user: String, in room: String, of rooms: Rooms, canRestart: Bool,
    accept: (_ answer: String) throws -> Void = { _ in }
  ) async throws -> Guest {
    let intake = Intake()
    let guest = try Guest(intake.plan(loopback: false), rooms: rooms, canRestart: canRestart)
    try await guest.negotiate(offer) {
      try accept(guest.answer)
      let relays = try intake.forward(await guest.connection.remoteTracks)
      if let holder = rooms.room(named: room)?.member(named: user)?.guest, await holder.isSilent() { holder.end() }
      guard !guest.hasEnded else { throw ConnectionError.closed }
      let member = try rooms.add(user: user, to: room, client: nil)
      (guest.member, member.guest) = (member, guest)
      member.announce(relays)
    }
    return guest
  }

  static func watching(_ publisher: Member, offer: String, of rooms: Rooms, canRestart: Bool) async throws -> Guest {
    let guest = try Guest(publisher.viewersPlan(), rooms: rooms, canRestart: canRestart)
    (guest.member, publisher.viewers[guest.id]) = (publisher, guest)
    try await guest.negotiate(offer) {}
    return guest
  }

  func end() {
    guard !hasEnded else { return }
    hasEnded = true
    rooms.close(connection)
    if let member = member.take() {
      if member.guest === self { rooms.remove(member) } else { member.viewers[id] = nil }
    }
    onEnd()
    onEnd = {}
  }

  private func negotiate(_ offer: String, then finish: () async throws -> Void) async throws {
    do {
      answer = try await connection.answer(offer: offer)
      try await finish()
      guard !hasEnded else { throw JSONRPCError(.notStreaming, "The stream ended meanwhile.") }
    } catch {
      end()
      throw error
    }
  }

  /// So that an encoder that crashed can come back without waiting for its old connection to time out.
  private func isSilent() async -> Bool {
    let before = await connection.packetsReceived
    try? await Task.sleep(for: .seconds(1))
    return await connection.packetsReceived == before
  }
}
