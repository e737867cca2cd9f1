import Basics
import ICEAgent
import Interfaces
import PeerCore
import PeerRPC
import PeerRuntime

@ControlActor
final class Room {
  let name: String
  /// In the order of joining.
  fileprivate(set) var members: [Member] = []

  init(name: String) { self.name = name }

  func member(named name: String) -> Member? { members.first { $0.name == name } }

  func notify(_ notification: RoomAPINotification, except excluded: Member? = nil) {
    for member in members where member !== excluded { member.client?.notify(notification) }
  }
}

/// Every room of a server. A room exists while someone is in it.
@ControlActor
final class Rooms {
  static let maxName = 256
  static let maxMessage = 16 << 10
  private static let maxRooms = 1024
  private static let maxMembers = 1024
  private static let mostConnections = 4096

  private var rooms: [String: Room] = [:]
  private var connections: [ObjectIdentifier: PeerConnection] = [:]

  private var isClosing = false

  let network: NetworkConfiguration

  init(network: NetworkConfiguration) { self.network = network }

  var names: [String] { rooms.keys.sorted() }

  func room(named name: String) -> Room? { rooms[name] }

  /// A guest has no `client`.
  func add(user: String, to roomName: String, client: ClientSession?) throws(JSONRPCError) -> Member {
    guard [user, roomName].allSatisfy({ (1...Self.maxName).contains($0.utf8.count) }) else {
      throw JSONRPCError(.transportRequest, "A user's or room's name must have 1 to \(Self.maxName) bytes.")
    }
    if let holder = rooms[roomName]?.member(named: user) {
      // A program that was killed and restarted need not wait for its old session to lapse.
      guard let session = holder.client, session.isDetached else {
        throw JSONRPCError(.nameTaken, "The name \(user.quoted) is taken in the room \(roomName.quoted)")
      }
      session.end()
    }
    guard rooms[roomName] != nil || rooms.count < Self.maxRooms else {
      throw JSONRPCError(.cannotCreateRoom, "The server has \(Self.maxRooms) rooms, which is its limit")
    }
    let room = rooms[roomName] ?? Room(name: roomName)
    guard room.members.count < Self.maxMembers else {
      throw JSONRPCError(.room, "The room has \(Self.maxMembers) participants, which is its limit")
    }
    let member = Member(name: user, room: room, rooms: self, client: client)
    room.notify(.participantJoined(.init(id: user)))
    room.members.append(member)
    rooms[roomName] = room
    Log.debug("\(user.quoted) joined \(roomName.quoted)")
    return member
  }

  func remove(_ member: Member) {
    let room = member.room
    room.members.removeAll { $0 === member }
    member.closeEndpoints()
    room.notify(.participantLeft(RoomUser(name: member.name)))
    if room.members.isEmpty { rooms[room.name] = nil }
    Log.debug("\(member.name.quoted) left \(room.name.quoted)")
  }

  func announceClosing() {
    isClosing = true
    for room in rooms.values { room.notify(.roomClosed(.init(room: room.name))) }
  }

  func openConnection(_ plan: ConnectionPlan) throws(ConnectionError) -> PeerConnection {
    guard !isClosing else { throw .closed }
    guard connections.count < Self.mostConnections else { throw .tooManyConnections(limit: Self.mostConnections) }
    var plan = plan
    plan.network = network
    let connection = PeerConnection(plan)
    connections[ObjectIdentifier(connection)] = connection
    return connection
  }

  func close(_ connection: PeerConnection) {
    Task {
      await connection.close()
      connections[ObjectIdentifier(connection)] = nil
    }
  }

  func waitForConnectionsToClose() async {
    for connection in connections.values { await connection.close() }
  }
}
