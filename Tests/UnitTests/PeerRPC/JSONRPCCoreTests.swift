import Basics
import PeerRPC
import Testing

private typealias Core = JSONRPCCore<String>

extension Core {
  /// Begins a request with a timeout of 500 ms, and sends it at time 0.
  fileprivate mutating func start(_ method: String, retries: Int = 0) -> Int {
    let id = begin(method, params: nil, timeout: .milliseconds(500), retries: retries, context: method).id
    #expect(nextStep(for: id, at: at(0)) == .send)
    return id
  }

  fileprivate mutating func summary(of text: String) -> String {
    func shown(_ reply: Reply) -> String {
      do { return try reply.get().description } catch { return "error \(error.code)" }
    }
    return switch receive(text) {
    case .reply(let reply, let request): "\(request.context): \(shown(reply))"
    case .lateReply(let reply, let request): "late \(request.context): \(shown(reply))"
    case .unexpectedReply(let reply): "unexpected: \(shown(reply))"
    case .notification(let method, let params): "notification \(method) \(params ?? .null)"
    case .request(let id, let method, _): "request \(id) \(method)"
    case .malformed: "malformed"
    }
  }

  fileprivate mutating func answer(_ id: Int) -> String { summary(of: #"{"id": \#(id), "result": true}"#) }
}

@Suite struct JSONRPCCoreTests {
  @Test func aRequestCarriesItsIDAndParameters() {
    var core = Core()
    let (id, message) = core.begin("add", params: [1, 2], timeout: .seconds(1), retries: 0, context: "")
    #expect(message.description == #"{"jsonrpc":"2.0","id":\#(id),"method":"add","params":[1,2]}"#)
  }

  @Test func repliesFindTheirRequestsInAnyOrderAndOnlyOnce() {
    var core = Core()
    let first = core.start("first")
    let second = core.start("second")
    #expect(core.summary(of: #"{"id": "\#(second)", "error": {"code": 42, "message": "no"}}"#) == "second: error 42")
    #expect(core.nextStep(for: second, at: at(100)) == .over)
    #expect(core.nextStep(for: first, at: at(100)) == .wait(.milliseconds(400)))
    #expect(core.answer(first) == "first: true")
    #expect(core.answer(first) == "unexpected: true")
  }

  @Test func eachTryGetsTheWholeTimeout() {
    var core = Core()
    let id = core.start("never", retries: 1)
    let steps = [499, 600, 600, 1099, 1100].map { core.nextStep(for: id, at: at($0)) }
    #expect(steps == [.wait(.milliseconds(1)), .send, .wait(.milliseconds(500)), .wait(.milliseconds(1)), .timedOut])
  }

  @Test func aReplyToASecondTryCounts() {
    var core = Core()
    let id = core.start("slow", retries: 1)
    #expect(core.nextStep(for: id, at: at(500)) == .send)
    #expect(core.answer(id) == "slow: true")
    #expect(core.nextStep(for: id, at: at(1000)) == .over)
  }

  @Test func aTimeoutOfAnyLengthIsWaitedFor() {
    var core = Core()
    let id = core.begin("patient", params: nil, timeout: .seconds(Int64.max), retries: 0, context: "").id
    #expect(core.nextStep(for: id, at: at(0)) == .send)
    #expect(core.nextStep(for: id, at: at(1000)) == .wait(.seconds(Int64.max - 1)))
  }

  @Test func onlyTheLatestAbandonedRequestsAreRemembered() {
    var core = Core(maxAbandoned: 2)
    let ids = ["a", "b", "c"].map { core.start($0) }
    for id in ids { core.abandon(id) }
    #expect(ids.map { core.answer($0) } == ["unexpected: true", "late b: true", "late c: true"])
    #expect(core.answer(ids[2]) == "unexpected: true")
  }

  @Test func theEndOfAConnectionEndsItsRequestsAndIDsRunOn() {
    var core = Core(maxAbandoned: 1)
    let ids = ["a", "b", "c"].map { core.start($0) }
    core.abandon(ids[1])
    #expect(core.connectionEnded().map(\.method) == ["a", "c"])
    #expect(core.nextStep(for: ids[0], at: at(1)) == .over)
    #expect(!ids.contains(core.start("d")))
    #expect(ids.allSatisfy { core.answer($0) == "unexpected: true" })
  }

  @Test(arguments: [
    (#"{"method": "news", "params": [1]}"#, "notification news [1]"),
    (#"{"id": 1, "method": "ask"}"#, "request 1 ask"),
    (#"{"id": 999, "result": 1}"#, "unexpected: 1"),
    (#"{"id": null, "error": {"code": -32700}}"#, "unexpected: error -32700"),
    (#"{"id": 1}"#, "malformed"), ("[]", "malformed"), ("not json", "malformed"),
  ])
  func otherMessagesLeaveARequestWaiting(text: String, expected: String) {
    var core = Core()
    let id = core.start("waiting")
    #expect(core.summary(of: text) == expected)
    #expect(core.nextStep(for: id, at: at(0)) == .wait(.milliseconds(500)))
  }
}
