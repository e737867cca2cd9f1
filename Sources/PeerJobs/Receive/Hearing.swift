import Basics
import PeerNet
import RoomSignaling

/// How someone who publishes receives the others: in the same room, or at a second address.
struct Hearing: Sendable {
  let streams = LiveStreams()
  let reception: Reception
  /// Nil is the publisher's own room.
  private let secondAddress: ServerAddress?

  /// `destination` is where the seat publishes. Nil is a room that it hosts.
  init(_ kinds: Set<MediaKind>, as seat: Seat, beside destination: String?, from url: String?) throws {
    var listener = seat
    listener.user += "-listener"
    listener.presence = nil
    if let url, destination.map({ ServerAddress.isOneServer(url, $0) }) != true { listener.forgetSecrets() }
    let isOwnRoom = try url == destination && url.map { try !ServerAddress($0, as: seat).namesOneStream } == true
    secondAddress = isOwnRoom ? nil : try url.map { try ServerAddress($0, as: listener) }
    reception = Reception(
      LiveStreams.plan(for: kinds, seat: seat), choice: Reception.Choice(except: [seat.user]), outcome: "heard",
      clock: seat.clock)
  }

  /// What the publisher joins its room for.
  var purpose: RoomAccess.Purpose { secondAddress == nil ? .receiving : .publishing }

  /// Throws when the room is lost. With a second address it only waits.
  func follow(ownRoom room: any RemoteRoom) async throws {
    guard secondAddress == nil else { return try await sleepInSteps(for: nil) }
    try await reception.follow(room, whenReached: {}, receive: streams.receive)
  }

  /// Keeps trying, since the other side may have yet to come. Without a second address it only waits.
  func followSecondAddress() async throws {
    guard let address = secondAddress else { return try await sleepInSteps(for: nil) }
    try await reception.keepFollowing(
      address, waits: true, news: "Listening to \(address.contents).", receive: streams.receive)
  }
}

extension Seat {
  /// One server's secrets must not reach another.
  fileprivate mutating func forgetSecrets() {
    token = nil
    apiSecret = nil
    apiToken = nil
  }
}
