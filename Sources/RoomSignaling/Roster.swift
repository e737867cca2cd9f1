/// Who else is in a room, in the order of joining, kept from the server's notifications.
struct Roster {
  static let capacity = 10_000
  private static let longestName = 1024

  /// By name, since a load test has hundreds of clients that each hear of every other.
  private var members: [String: (arrival: Int, isPublishing: Bool)] = [:]
  private var arrivals = 0

  var participants: [Participant] {
    members.sorted { $0.value.arrival < $1.value.arrival }
      .map { Participant(name: $0.key, isPublishing: $0.value.isPublishing) }
  }

  mutating func apply(_ event: RoomEvent) {
    switch event {
    case .participantJoined(let name): set(name, isPublishing: nil)
    case .participantPublished(let name): set(name, isPublishing: true)
    case .participantUnpublished(let name): members[name]?.isPublishing = false
    case .participantLeft(let name): members[name] = nil
    case .evicted, .roomClosed: members = [:]
    default: break
    }
  }

  /// Kurento can announce a stream before its publisher, so joining leaves a known participant as it is.
  mutating func set(_ name: String, isPublishing: Bool?) {
    if let known = members[name] {
      members[name] = (known.arrival, isPublishing ?? known.isPublishing)
    } else if members.count < Self.capacity, name.utf8.count <= Self.longestName {
      arrivals += 1
      members[name] = (arrivals, isPublishing ?? false)
    }
  }
}
