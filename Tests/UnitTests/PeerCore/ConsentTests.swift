import Basics
import PeerCore
import Testing

/// A far end that sends one packet in each `interval` seconds, over a path that loses packets each way.
private struct FarEnd {
  var sends: Consent.Sign?
  var answers = true
  var loss = 0.0
  var interval = 1
  var second = 0
  var checks: [Instant] = []
  private var consent = Consent(at: at(0), seed: 1)
  private var random = SeededRandom(seed: 2)

  init(sends: Consent.Sign?, answers: Bool = true, loss: Double = 0) {
    self.sends = sends
    self.answers = answers
    self.loss = loss
  }

  var isHeard: Bool { consent.holds(at: at(second * 1000)) }

  /// Returns the second of the call in which the path was first taken for dead.
  mutating func run(seconds: Int) -> Double? {
    var expiry: Instant?
    let end = second + seconds
    while second < end {
      second += 1
      let now = at(second * 1000)
      while consent.deadline <= now {
        let due = consent.deadline
        switch consent.poll(at: due) {
        case .sendCheck(let needsAnswer):
          checks.append(due)
          if needsAnswer, answers, arrives(), arrives() { consent.note(.answer, at: due) }
        case .expire: expiry = expiry ?? due
        case nil: break
        }
      }
      if let sends, second % interval == 0, arrives() { consent.note(sends, at: now) }
    }
    return expiry.map { ($0 - at(0)).inSeconds }
  }

  private mutating func arrives() -> Bool { Double(random.next()) >= loss * Double(UInt64.max) }
}

@Suite struct ConsentTests {
  @Test(arguments: [1, 5]) func aMonthOfFivePercentLossLeavesTheCallUp(secondsBetweenReports: Int) {
    var viewer = FarEnd(sends: .report, loss: 0.05)
    viewer.interval = secondsBetweenReports
    #expect(viewer.run(seconds: 31 * 86_400) == nil)
    #expect(viewer.checks.count > 500_000)
  }

  @Test func aFarEndThatOnlyAnswersOutlastsADayOfHeavyLoss() {
    var idle = FarEnd(sends: nil, loss: 0.3)
    #expect(idle.run(seconds: 86_400) == nil)
  }

  @Test(arguments: [Consent.Sign.media, .report])
  func aFarEndThatNeverAnswersStaysUpAndIsStillAskedEveryFewSeconds(sign: Consent.Sign) {
    var encoder = FarEnd(sends: sign, answers: false)
    #expect(encoder.run(seconds: 3600) == nil)
    #expect(zip(encoder.checks, encoder.checks.dropFirst()).allSatisfy { (4...6).contains(($1 - $0).inSeconds) })
    #expect(encoder.checks.count >= 600)
  }

  @Test(arguments: [Consent.Sign.media, .report]) func silenceShowsAfterNineSecondsWhateverICESays(sign: Consent.Sign) {
    var far = FarEnd(sends: sign)
    #expect(far.run(seconds: 100) == nil)
    far.sends = nil
    #expect(far.run(seconds: 100) == 109)
  }

  @Test func aFarEndThatIsNeverHeardShowsAfterFiftySeconds() {
    var far = FarEnd(sends: nil, answers: false)
    #expect(far.run(seconds: 100) == 50)
  }

  @Test func reportsDoNotHideThatTheWayOutIsDeadAndAnAnswerMendsIt() throws {
    var viewer = FarEnd(sends: .report)
    #expect(viewer.run(seconds: 100) == nil)
    let lastAnswer = (try #require(viewer.checks.last) - at(0)).inSeconds
    viewer.answers = false
    let expiry = viewer.run(seconds: 60) ?? 0
    #expect(abs(expiry - lastAnswer - 50) < 0.001 && !viewer.isHeard)
    viewer.answers = true
    _ = viewer.run(seconds: 1)
    #expect(viewer.isHeard)
  }
}
