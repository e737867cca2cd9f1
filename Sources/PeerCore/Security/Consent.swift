import Basics

/// Decides when to ask the far end whether it still listens (RFC 7675), and when its path counts as dead.
///
/// libnice's own checks end a call at the 200th that is lost, or when a far end sends media but answers none.
package struct Consent {
  package enum Sign {
    /// RTP or SCTP.
    case media
    /// RTCP.
    case report
    /// A response to a check.
    case answer
    /// The far end's own check, which is all that a lite agent gets.
    case check
  }

  package enum Action: Equatable {
    /// The far end may need the check even when this side has no need of the answer.
    case sendCheck(needsAnswer: Bool)
    case expire
  }

  /// Every WebRTC stack sends reports, or answers SCTP's heartbeats, more often than this.
  private static let maxSilence = Duration.seconds(9)
  /// A far end that reports only every few seconds may be silent for this many of its intervals, since loss takes some.
  private static let maxMissedReports = 8
  private static let maxUnanswered = Duration.seconds(50)
  private static let intervalMilliseconds = 4000...6000
  /// Checks go out faster after this long without an answer, so that only a dead path loses them all.
  private static let doubtAfter = Duration.seconds(15)
  private static let shortInterval = Duration.seconds(1)

  /// When `poll` has to be called next.
  package private(set) var deadline: Instant
  private let start: Instant
  private var nextCheck: Instant
  private var lastMedia: Instant?
  private var lastReport: Instant?
  private var reportInterval: Duration?
  private var lastAnswer: Instant?
  private var lastCheck = Instant.zero
  private var random: SeededRandom

  package init(at now: Instant, seed: UInt64 = .random(in: 0 ... .max)) {
    start = now
    nextCheck = now + Self.shortInterval
    deadline = nextCheck
    random = SeededRandom(seed: seed)
  }

  /// It runs for each packet, so it leaves the arithmetic to `poll`.
  package mutating func note(_ sign: Sign, at now: Instant) {
    switch sign {
    case .media: lastMedia = now
    case .report: noteReport(at: now)
    case .answer: lastAnswer = now
    case .check: lastCheck = now
    }
  }

  package func holds(at now: Instant) -> Bool { now < expiry }

  /// Call it until it returns nil. While the path is dead, `expire` follows each check.
  package mutating func poll(at now: Instant) -> Action? {
    guard now >= deadline else { return nil }
    if now >= nextCheck {
      let isInDoubt = now - lastProof >= Self.doubtAfter
      let interval = Duration.milliseconds(Int.random(in: Self.intervalMilliseconds, using: &random))
      nextCheck = now + (isInDoubt ? Self.shortInterval : interval)
      return .sendCheck(needsAnswer: lastMedia.map { now - $0 > Self.shortInterval } ?? true)
    }
    guard holds(at: now) else {
      deadline = nextCheck
      return .expire
    }
    deadline = min(nextCheck, expiry)
    return nil
  }

  private mutating func noteReport(at now: Instant) {
    defer { lastReport = now }
    guard let lastReport else { return }
    // Media shows life too, so a report that follows it closely ends no long silence.
    let gap = now - max(lastReport, lastMedia ?? lastReport)
    // A report for each track comes at nearly the same moment. An outage says nothing about the interval either.
    guard gap > .milliseconds(50) || lastMedia != nil else { return }
    // One gap can be 1.5 times the usual one (RFC 3550 §6.3.1), so the first is not taken at its word.
    reportInterval = reportInterval.map { $0 + (min(gap, $0 * 2 + .milliseconds(100)) - $0) / 16 } ?? gap / 1.5
  }

  /// Reports go on when only the way out is dead, so they count only from a far end that has never answered a check.
  private var lastProof: Instant { max(lastMedia ?? start, lastAnswer ?? lastReport ?? start, lastCheck) }

  private var expiry: Instant {
    let unanswered = lastProof + Self.maxUnanswered
    guard lastMedia != nil || lastReport != nil else { return unanswered }
    let maxSilence = max(Self.maxSilence, (reportInterval ?? .zero) * Self.maxMissedReports)
    return min(unanswered, max(lastMedia ?? start, lastReport ?? start) + maxSilence)
  }
}
