/// Who else is in a room, in the order of joining, kept from the server's notifications.
struct Roster {
  static let capacity = 10_000
  private static let longestName = 1024

  private(set) var participants: [Participant] = []

  mutating func apply(_ event: RoomEvent) {
    switch event {
    case .participantJoined(let name): set(name, isPublishing: nil)
    case .participantPublished(let name): set(name, isPublishing: true)
    case .participantUnpublished(let name):
      if participants.contains(where: { $0.name == name }) { set(name, isPublishing: false) }
    case .participantLeft(let name): participants.removeAll { $0.name == name }
    case .evicted, .roomClosed: participants = []
    default: break
    }
  }

  /// Kurento can announce a stream before its publisher, so joining leaves a known participant as it is.
  mutating func set(_ name: String, isPublishing: Bool?) {
    if let index = participants.firstIndex(where: { $0.name == name }) {
      participants[index].isPublishing = isPublishing ?? participants[index].isPublishing
    } else if participants.count < Self.capacity, name.utf8.count <= Self.longestName {
      participants.append(Participant(name: name, isPublishing: isPublishing ?? false))
    }
  }
}
