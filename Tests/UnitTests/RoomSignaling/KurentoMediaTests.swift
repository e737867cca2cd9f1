import Basics
import Testing

@testable import RoomSignaling

private func id(_ text: String) -> KurentoID { KurentoID(.string(text))! }

@Suite struct RoomElectionTests {
  private static let claim = RoomConvention.claim(to: "lab")

  /// One client. Each turn is one request, so that others come between its listing and its reading of each name.
  private struct Maker {
    var election = RoomElection(room: "lab")
    var step: RoomElection.Step? = .claim
    var claim: KurentoID?
    var unread: [KurentoID]?
    var names: [KurentoID: String] = [:]
    var room: KurentoID?

    mutating func takeTurn(at server: inout [KurentoID: String], newID: KurentoID) {
      switch step.take() {
      case .join(let pipeline):
        room = pipeline
        if let claim { server[claim] = nil }
      case .open(let pipeline):
        room = pipeline
        server[pipeline] = "lab"
      case .claim:
        claim = newID
        server[newID] = RoomElectionTests.claim
      case .withdraw(let pipeline):
        claim = nil
        server[pipeline] = nil
      case .wait: break
      case nil where unread == nil:
        unread = server.keys.sorted()
        names = [:]
      case nil:
        if let pipeline = unread?.popLast() {
          names[pipeline] = server[pipeline]
        } else {
          unread = nil
          step = election.step(ownClaim: claim, among: names, at: at(0))
        }
      }
    }
  }

  @Test(arguments: 2...5) func makersEndInOnePipelineInWhateverOrderTheirRequestsRun(count: Int) throws {
    for seed in 1...200 {
      var random = SeededRandom(seed: UInt64(seed))
      var server: [KurentoID: String] = [:]
      var makers = (0..<count).map { _ in Maker() }
      for _ in 0..<10_000 {
        guard let next = makers.indices.filter({ makers[$0].room == nil }).randomElement(using: &random) else { break }
        makers[next].takeTurn(at: &server, newID: id("\(random.next())"))
      }
      let room = try #require(makers[0].room, "seed \(seed)")
      #expect(server == [room: "lab"] && makers.allSatisfy { $0.room == room }, "seed \(seed)")
    }
  }

  @Test func aCrashedMakersClaimDelaysTheRoomAndDoesNotPreventIt() {
    var election = RoomElection(room: "lab")
    let crashed = [id("a"): Self.claim]
    let both = [id("a"): Self.claim, id("b"): Self.claim]
    #expect(election.step(ownClaim: id("b"), among: both, at: at(0)) == .withdraw(id("b")))
    #expect(election.step(ownClaim: nil, among: crashed, at: at(4999)) == .wait)
    #expect(election.step(ownClaim: nil, among: crashed, at: at(5000)) == .claim)
    #expect(election.step(ownClaim: id("b"), among: both, at: at(5100)) == .open(id("b")))
  }

  @Test func otherRoomsAndTheirClaimsDoNotCount() {
    var election = RoomElection(room: "lab")
    let names = [id("a"): "hall", id("b"): RoomConvention.claim(to: "hall"), id("c"): Self.claim]
    #expect(election.step(ownClaim: id("c"), among: names, at: at(0)) == .open(id("c")))
  }
}

@Suite struct RoomSurveyTests {
  /// A survey, and the server that answers it.
  private struct Surveyed {
    var survey = RoomSurvey(room: "lab", flowInterval: .seconds(2))
    var names = ["p": "lab", "q": "hall"]
    var tags: [String: [String: String]] = [:]
    var silent: Set<String> = []
    var asked = 0
    var now = at(1000)

    /// Returns the events of that time.
    mutating func run(for milliseconds: Int = 0) -> [String] {
      let end = now + .milliseconds(milliseconds)
      while let deadline = survey.deadline, deadline <= end {
        now = max(now, deadline)
        for question in survey.takeQuestions(dueAt: now, limit: 1000) {
          asked += 1
          survey.learn(answer(to: question), to: question, at: now)
        }
      }
      now = end
      return survey.takeEvents().map { "\($0)".replacing("participant", with: "").filter { $0 != "\"" } }
    }

    mutating func begin() -> [String] {
      survey.begin(among: names.keys.map(id))
      return run()
    }

    mutating func create(_ element: String, tags: [String: String] = [:]) {
      self.tags[element] = tags
      survey.noteCreated(id(element), at: now)
    }

    private func answer(to question: RoomSurvey.Question) -> JSONValue? {
      switch question {
      case .name(let pipeline): names[pipeline.text].map(JSONValue.string)
      case .children(let pipeline): .array(tags.keys.map(id).filter { $0.parent == pipeline }.map(\.json))
      case .tags(let element): tags[element.text].map { .array($0.map { ["key": .string($0), "value": .string($1)] }) }
      case .flow(let element): tags[element.text].map { _ in .bool(!silent.contains(element.text)) }
      }
    }
  }

  private static let anaComes = ["Joined(ana)", "Published(ana)"]

  @Test func onlyTheTaggedEndpointsOfTheNamedPipelineAreUsers() {
    var room = Surveyed(tags: ["p/a": ["user": "ana"], "p/b": ["viewer": "ben"], "p/c": [:], "q/d": ["user": "dee"]])
    #expect(room.begin() == Self.anaComes)
    #expect(room.survey.source(of: "ana") == id("p/a"))
  }

  @Test func aTagThatComesAfterTheAnnouncementIsFoundWithinASecond() {
    var room = Surveyed()
    #expect(room.begin() == [])
    room.create("p/a")
    #expect(room.run(for: 20_000) == [])
    room.tags["p/a"] = ["user": "ana"]
    #expect(room.run(for: 1000) == Self.anaComes)
  }

  @Test func theQuestionsAboutAnElementWithoutTagsComeToAnEnd() {
    var room = Surveyed(tags: ["p/a": [:]])
    #expect(room.begin() + room.run(for: 32_000) == [])
    #expect(room.survey.deadline == nil && room.asked < 50)
  }

  @Test func aRoomThatIsMadeLaterIsFoundByItsFirstElement() {
    var room = Surveyed(names: [:])
    #expect(room.begin() == [])
    room.survey.noteCreated(id("p"), at: room.now)
    #expect(room.survey.deadline == nil)
    room.names["p"] = "lab"
    room.create("p/a", tags: ["user": "ana"])
    #expect(room.run() == Self.anaComes)
    room.survey.forget(id("p"))
    #expect(room.run() == ["Left(ana)"] && room.survey.deadline == nil)
  }

  @Test func theUsersOfTwoPipelinesWithOneNameAreInOneRoom() {
    var room = Surveyed(names: ["p": "lab", "q": "lab"], tags: ["p/a": ["user": "ana"], "q/b": ["user": "ben"]])
    #expect(Set(room.begin()) == Set(Self.anaComes + ["Joined(ben)", "Published(ben)"]))
  }

  @Test func aSilentPublisherStopsCountingUntilItSendsAgain() {
    var room = Surveyed(tags: ["p/a": ["user": "ana"]], silent: ["p/a"])
    #expect(room.begin() + room.run(for: 5999) == Self.anaComes)
    #expect(room.run(for: 1) == ["Unpublished(ana)"])
    #expect(room.survey.source(of: "ana") == nil && room.survey.endpoints(of: "ana") == [id("p/a")])
    room.silent = []
    #expect(room.run(for: 2000) == ["Published(ana)"])
  }

  @Test func aUsersNewEndpointTakesOverAndTheOldOneGoesUnnoticed() {
    var room = Surveyed(tags: ["p/a": ["user": "ana"]])
    #expect(room.begin() == Self.anaComes)
    room.create("p/b", tags: ["user": "ana"])
    #expect(room.run(for: 50) == ["Left(ana)"] + Self.anaComes)
    room.survey.forget(id("p/a"))
    #expect(room.run() == [] && room.survey.source(of: "ana") == id("p/b"))
  }

  @Test func missedEventsAreMadeUpForWithoutDisturbingThoseWhoStayed() {
    var room = Surveyed(tags: ["p/a": ["user": "ana"], "p/b": ["user": "ben"]])
    #expect(room.begin().count == 4)
    room.tags = ["p/b": ["user": "ben"], "p/c": ["user": "cy"]]
    #expect(room.begin().sorted() == ["Joined(cy)", "Left(ana)", "Published(cy)"])
  }

  @Test func aFloodOfObjectsIsBounded() {
    var room = Surveyed()
    #expect(room.begin() == [])
    for number in 0..<2 * RoomSurvey.maxElements { room.survey.noteCreated(id("p/\(number)"), at: room.now) }
    for number in 0..<RoomSurvey.maxQuestions { room.survey.noteCreated(id("\(number)/a"), at: room.now) }
    #expect(room.survey.takeQuestions(dueAt: at(2000), limit: .max).count == RoomSurvey.maxQuestions)
    for number in 0..<100 { room.survey.learn("lab", to: .name(of: id("\(number)")), at: room.now) }
    #expect(room.survey.pipelines.count == RoomSurvey.maxPipelines)
  }

  @Test func textThatIsTooLongToKeepIsDropped() {
    let long = String(repeating: "x", count: 3000)
    var room = Surveyed(tags: ["p/a": ["user": long]])
    #expect(room.begin() == [])
    func event(_ type: String, _ data: JSONValue) -> KurentoEvent? {
      KurentoEvent(method: "onEvent", params: ["value": ["type": .string(type), "object": "p/a", "data": data]])
    }
    for (text, isKept) in [("short", true), (long, false)] {
      let candidate: JSONValue = ["candidate": .string(text), "sdpMid": "0", "sdpMLineIndex": 0]
      #expect((event("IceCandidateFound", ["candidate": candidate]) != nil) == isKept)
      #expect((event("ObjectCreated", ["object": .string(text)]) != nil) == isKept)
    }
  }
}
