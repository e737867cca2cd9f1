import Basics
import Interfaces

/// Works out who is in a room. It says what to ask the server and when, and is told the answers and the time.
///
/// Kurento announces an object before it has a name or tags, and announces neither. So a new element is asked for its
/// tags until it has some. Should several pipelines have the room's name, the users of all of them count.
struct RoomSurvey {
  enum Question: Hashable {
    case name(of: KurentoID)
    case children(of: KurentoID)
    case tags(of: KurentoID)
    /// Whether media comes out of it. Nothing else shows that a publisher has crashed.
    case flow(of: KurentoID)
  }

  private struct Element {
    let arrival: Int
    let firstSeen: Instant
    var user: String?
    var silentLooks = 0

    var isLive: Bool { silentLooks < RoomSurvey.maxSilentLooks }
  }

  private struct Member: Equatable {
    let endpoint: KurentoID
    let isLive: Bool
  }

  static let maxPipelines = 16
  static let maxElements = Roster.maxParticipants
  static let maxQuestions = maxElements + KurentoClient.maxPipelines
  /// The pause between two looks at an element without tags grows with its age, within this range.
  static let tagIntervals = Duration.milliseconds(50)...Duration.seconds(1)
  static let maxWaitForTags = Duration.seconds(30)
  static let maxSilentLooks = 3

  private let room: String
  /// How often to ask whether each user still sends. Nil is never.
  private let flowInterval: Duration?
  /// Those that have the room's name.
  private(set) var pipelines: Set<KurentoID> = []
  /// Users' endpoints, and the elements that may yet become one.
  private var elements: [KurentoID: Element] = [:]
  private var members: [String: Member] = [:]
  /// When each is due. What follows from an answer is due at `Instant.zero`, ahead of everything else.
  private var questions: [Question: Instant] = [:]
  private var events: [RoomEvent] = []
  private var arrivals = 0

  init(room: String, flowInterval: Duration?) {
    self.room = room
    self.flowInterval = flowInterval
  }

  var deadline: Instant? { questions.values.min() }

  /// Nil unless the user is publishing.
  func source(of user: String) -> KurentoID? { members[user].flatMap { $0.isLive ? $0.endpoint : nil } }

  /// Silent ones too.
  func endpoints(of user: String) -> [KurentoID] { Array(elements.filter { $0.value.user == user }.keys) }

  /// Whether there is no more to learn from the element's tags.
  func isSettled(_ element: KurentoID) -> Bool { elements[element].map { $0.user != nil } ?? true }

  /// For the start, and for when events have been missed. All that is known is checked again.
  mutating func begin(among listed: [KurentoID]) {
    for element in elements.keys { ask(.tags(of: element)) }
    for pipeline in Array(pipelines) + listed { ask(.name(of: pipeline)) }
  }

  mutating func noteCreated(_ object: KurentoID, at now: Instant) {
    // A room has its name before it has elements, so a pipeline is of no interest until then.
    guard let pipeline = object.parent, pipeline.parent == nil else { return }
    guard pipelines.contains(pipeline) else { return ask(.name(of: pipeline), at: now) }
    add(object, at: now, askingAt: now + Self.tagIntervals.lowerBound)
  }

  mutating func forget(_ object: KurentoID) {
    if pipelines.remove(object) != nil {
      for element in elements.keys where element.parent == object { forget(element) }
    }
    for question in [Question.children(of: object), .tags(of: object), .flow(of: object)] { questions[question] = nil }
    if let user = elements.removeValue(forKey: object)?.user { update(user) }
  }

  /// The oldest of the questions that are due. Answer each with `learn`.
  mutating func takeQuestions(dueAt now: Instant, limit: Int) -> [Question] {
    let due = questions.filter { $0.value <= now }.sorted { $0.value < $1.value }.prefix(limit).map(\.key)
    for question in due { questions[question] = nil }
    return due
  }

  /// Nil says that the object is gone, or is of no interest.
  mutating func learn(_ answer: JSONValue?, to question: Question, at now: Instant) {
    switch (question, answer) {
    case (.name(let pipeline), .string(room)):
      guard pipelines.count < Self.maxPipelines || pipelines.contains(pipeline) else { return }
      pipelines.insert(pipeline)
      ask(.children(of: pipeline))
    case (.name(let pipeline), _?): if pipelines.contains(pipeline) { forget(pipeline) }
    case (.children(let pipeline), let children?):
      guard pipelines.contains(pipeline) else { return }
      for child in KurentoID.list(children) where child.parent == pipeline { add(child, at: now, askingAt: .zero) }
    case (.tags(let element), let tags?): learn(RoomConvention.tags(in: tags), of: element, at: now)
    case (.flow(let element), let flows?):
      guard let known = elements[element], let user = known.user else { return }
      elements[element]?.silentLooks = flows == false ? min(known.silentLooks + 1, Self.maxSilentLooks) : 0
      if elements[element]?.isLive != known.isLive { update(user) }
      if let flowInterval { ask(question, at: now + flowInterval) }
    case (.name(let object), nil), (.children(let object), nil), (.tags(let object), nil), (.flow(let object), nil):
      forget(object)
    }
  }

  /// What has changed for the roster.
  mutating func takeEvents() -> [RoomEvent] {
    defer { events = [] }
    return events
  }

  private mutating func learn(_ tags: [KurentoTag], of element: KurentoID, at now: Instant) {
    guard let known = elements[element], known.user == nil else { return }
    if let user = tags.first(where: { $0.key == RoomConvention.userKey })?.value {
      guard (1...RoomConvention.maxUserLength).contains(user.utf8.count) else { return forget(element) }
      elements[element]?.user = user
      if let flowInterval { ask(.flow(of: element), at: now + flowInterval) }
      return update(user)
    }
    let age = now - known.firstSeen
    guard age < Self.maxWaitForTags, !tags.contains(where: { $0.key == RoomConvention.viewerKey }) else {
      return forget(element)
    }
    ask(.tags(of: element), at: now + (age / 2).clamped(to: Self.tagIntervals))
  }

  private mutating func add(_ element: KurentoID, at now: Instant, askingAt due: Instant) {
    guard elements[element] == nil, elements.count < Self.maxElements else { return }
    arrivals += 1
    elements[element] = Element(arrival: arrivals, firstSeen: now)
    ask(.tags(of: element), at: due)
  }

  private mutating func ask(_ question: Question, at due: Instant = .zero) {
    // The other questions are bounded by what is known, but the server can name any number of pipelines.
    if case .name = question, questions.count >= Self.maxQuestions { return }
    questions[question] = min(questions[question] ?? due, due)
  }

  /// A user with several endpoints is the newest of them that is not silent.
  private mutating func update(_ user: String) {
    let best = elements.filter { $0.value.user == user }.max {
      ($0.value.isLive ? 1 : 0, $0.value.arrival) < ($1.value.isLive ? 1 : 0, $1.value.arrival)
    }
    let before = members[user]
    let after = best.map { Member(endpoint: $0.key, isLive: $0.value.isLive) }
    guard after != before else { return }
    members[user] = after
    if before?.endpoint != after?.endpoint {
      if before != nil { events.append(.participantLeft(user)) }
      if after != nil { events.append(.participantJoined(user)) }
    } else if after?.isLive == false {
      events.append(.participantUnpublished(user))
    }
    if after?.isLive == true { events.append(.participantPublished(user)) }
  }
}
