import PeerTracks

/// Who else is in a room and what they publish, in the order of joining, kept from the server's notifications.
struct Roster {
  static let maxParticipants = 10_000
  private static let maxNameLength = 1024
  private static let maxStreamsPerUser = 32

  private struct Member {
    let arrival: Int
    var streams: [String?] = []
    var hasPublished = false
  }

  /// By name, since a load test has hundreds of clients that each hear of every other.
  private var members: [String: Member] = [:]
  private var arrivals = 0

  var participants: [Participant] {
    inOrder(members).map { Participant(name: $0.key, isPublishing: !$0.value.streams.isEmpty) }
  }

  var streams: [PublishedStream] {
    inOrder(members.filter { !$0.value.streams.isEmpty }).flatMap { user, member in
      member.streams.map { PublishedStream(user: user, name: $0) }
    }
  }

  func streamNames(of user: String) -> [String?] { members[user]?.streams ?? [] }

  /// Whether this event, not yet applied, is all that a subscriber would see of a publisher whose offer failed.
  func hintsAtDeadPipeline(_ event: RoomEvent) -> Bool {
    guard case .participantLeft(let name) = event, members[name]?.hasPublished == false else { return false }
    return members.values.allSatisfy(\.streams.isEmpty)
  }

  mutating func apply(_ event: RoomEvent, streams: [String?] = [nil]) {
    switch event {
    // Kurento can announce a stream before its publisher, so joining leaves a known participant as it is.
    case .participantJoined(let name): add(name)
    case .participantPublished(let name): set(name, streams: streams)
    case .participantUnpublished(let name): members[name]?.streams = []
    case .participantLeft(let name): members[name] = nil
    case .evicted, .roomClosed: members = [:]
    default: break
    }
  }

  /// A stream's name ends up in the names of files, so one that is not valid is left out.
  mutating func set(_ user: String, streams: [String?]) {
    add(user)
    var seen: Set<String?> = []
    let usable = streams.prefix(Self.maxStreamsPerUser).filter { name in
      name.map(Track.isValid(streamName:)) != false && seen.insert(name).inserted
    }
    members[user]?.streams = usable
    if !usable.isEmpty { members[user]?.hasPublished = true }
  }

  private mutating func add(_ user: String) {
    guard members[user] == nil, members.count < Self.maxParticipants, user.utf8.count <= Self.maxNameLength else {
      return
    }
    arrivals += 1
    members[user] = Member(arrival: arrivals)
  }

  private func inOrder(_ members: [String: Member]) -> [(key: String, value: Member)] {
    members.sorted { $0.value.arrival < $1.value.arrival }
  }
}
