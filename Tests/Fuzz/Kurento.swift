import Basics
import Interfaces

@testable import RoomSignaling

/// Kurento Media Server's messages, one on each line. A line is an event, or else the answer to the next question.
@Sendable func surveyKurentoRoom(_ bytes: [UInt8]) {
  var survey = RoomSurvey(room: "lab", flowInterval: .seconds(2))
  var election = RoomElection(room: "lab")
  var roster = Roster()
  var now = Instant.zero + .seconds(1)
  for line in bytes.split(separator: UInt8(ascii: "\n")) {
    now += .milliseconds(line.count % 7 * 500)
    let message = try? JSONValue(parsing: String(decoding: line, as: UTF8.self))
    _ = (
      try? KurentoAPIConnectResult(decoding: message ?? .null),
      try? KurentoAPIDescribeResult(decoding: message ?? .null)
    )
    switch KurentoEvent(method: "onEvent", params: message) {
    case .created(let object): survey.noteCreated(object, at: now)
    case .destroyed(let object): survey.forget(object)
    case .candidate(let found, _): precondition(found.candidate.utf8.count <= KurentoEvent.maxTextLength)
    case .mediaError, .resumed, .lost: break
    case nil:
      if let question = survey.takeQuestions(dueAt: now, limit: 1).first {
        survey.learn(message, to: question, at: now)
      } else {
        let listed = KurentoID.list(message)
        survey.begin(among: listed)
        let claims = Dictionary(listed.map { ($0, RoomConvention.claim(to: "lab")) }) { first, _ in first }
        _ = election.step(ownClaim: listed.first, among: claims, at: now)
      }
    }
    for event in survey.takeEvents() { roster.apply(event) }
    precondition(survey.pipelines.count <= RoomSurvey.maxPipelines)
    for user in roster.participants {
      let pipeline = survey.source(of: user.name)?.parent
      precondition(user.isPublishing == (pipeline.map(survey.pipelines.contains) ?? false))
    }
  }
}
