/// Who else is in a room, in the order of joining, kept from the server's notifications.
struct Roster {
  static let capacity = 10_000
  private static let maxName = 1024

  private struct Member {
    let arrival: Int
    var isPublishing = false
    var hasPublished = false
  }

  /// By name, since a load test has hundreds of clients that each hear of every other.
  private var members: [String: Member] = [:]
  private var arrivals = 0

  var participants: [Participant] {
    members.sorted { $0.value.arrival < $1.value.arrival }
      .map { Participant(name: $0.key, isPublishing: $0.value.isPublishing) }
  }

  /// Whether this event, not yet applied, is all that a subscriber would see of a publisher whose offer failed.
  func hintsAtDeadPipeline(_ event: RoomEvent) -> Bool {
    guard case .participantLeft(let name) = event, members[name]?.hasPublished == false else { return false }
    return !members.values.contains(where: \.isPublishing)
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
    if members[name] == nil, members.count < Self.capacity, name.utf8.count <= Self.maxName {
      arrivals += 1
      members[name] = Member(arrival: arrivals)
    }
    guard let isPublishing else { return }
    members[name]?.isPublishing = isPublishing
    if isPublishing { members[name]?.hasPublished = true }
  }
}
