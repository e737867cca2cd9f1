import Basics
import PeerRuntime

/// Keeps a roster up to date: it puts a `RoomSurvey`'s questions to the server, and passes on the server's events.
@ControlActor
final class RoomWatcher {
  /// Every client asks about every user, so those who are not there to receive ask seldom. A test reads the roster
  /// only on joining, and may have hundreds of clients.
  private static let flowIntervals: [RoomAccess.Purpose: Duration] = [
    .receiving: .seconds(2), .publishing: .seconds(10),
  ]

  nonisolated let roster: LiveRoster
  private(set) var survey: RoomSurvey

  private let client: KurentoClient
  private let room: String
  private var hasMissedEvents = false
  private var wakeUp = Promise<Void>()
  private var worker: Task<Void, Never>?

  init(room: String, purpose: RoomAccess.Purpose, client: KurentoClient) {
    self.room = room
    self.client = client
    roster = LiveRoster(room: room)
    survey = RoomSurvey(room: room, flowInterval: Self.flowIntervals[purpose])
  }

  /// Returns once the roster has those who are there now.
  func start() async throws {
    roster.reset(to: [])
    client.session.observers[ObjectIdentifier(self)] = { self.observe($0) }
    try await client.subscribe(to: .objectCreated, of: .manager)
    try await client.subscribe(to: .objectDestroyed, of: .manager)
    survey.begin(among: try await client.pipelines())
    while try await askQuestions(dueAt: .zero) {}
    worker = Task {
      do { try await keepAsking() } catch { if !Task.isCancelled { lose(to: error) } }
    }
  }

  func stop() { worker.take()?.cancel() }

  /// For an object that is known to be gone, ahead of the server's event.
  func forget(_ object: KurentoID) { observe(.destroyed(object)) }

  private func keepAsking() async throws {
    while true {
      wakeUp = Promise()
      if hasMissedEvents {
        hasMissedEvents = false
        survey.begin(among: try await client.pipelines())
      }
      if try await askQuestions(dueAt: .now) { continue }
      if let deadline = survey.deadline {
        _ = try await within(deadline - .now) { [wakeUp] in try await wakeUp.value }
      } else {
        try await wakeUp.value
      }
    }
  }

  /// Returns whether any were due.
  private func askQuestions(dueAt time: Instant) async throws -> Bool {
    let questions = survey.takeQuestions(dueAt: time, limit: KurentoClient.maxRequestsAtOnce)
    _ = try await KurentoClient.asking(about: questions) { try await self.ask($0) }
    return !questions.isEmpty
  }

  private func ask(_ question: RoomSurvey.Question) async throws {
    func learn(_ answer: JSONValue?) {
      survey.learn(answer, to: question, at: .now)
      updateRoster()
    }
    switch question {
    case .name(let pipeline):
      let name = try await client.name(of: pipeline) { RoomConvention.name($0, belongsTo: room) }
      learn(name.map(JSONValue.string))
    case .children(let pipeline): learn(try await client.read("getChildren", of: pipeline))
    case .tags(let element):
      let tags = try await client.read("getTags", of: element)
      learn(client.made.contains(element) ? nil : tags)
      if tags != nil, survey.isSettled(element) { await client.letGo(of: element) }
    case .flow(let element):
      do {
        let isSending = try await client.isSending(element)
        learn(isSending.map(JSONValue.bool))
        if isSending == false { await client.letGo(of: element) }
      } catch KurentoError.refused {}  // An element that cannot say counts as sending, and is not asked again.
    }
  }

  private func observe(_ event: KurentoEvent) {
    switch event {
    case .created(let object): survey.noteCreated(object, at: .now)
    case .destroyed(let object): survey.forget(object)
    case .resumed: hasMissedEvents = true
    case .lost(let error): return lose(to: error)
    case .candidate, .mediaError: return
    }
    updateRoster()
    wakeUp.succeed(())
  }

  private func updateRoster() {
    for event in survey.takeEvents() { roster.apply(event) }
  }

  private func lose(to error: any Error) {
    stop()
    if roster.lost.result == nil { roster.apply(.disconnected(error)) }
  }
}
