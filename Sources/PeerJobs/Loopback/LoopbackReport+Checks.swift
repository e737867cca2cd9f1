import Basics

/// What a rule for a loopback can be about.
enum LoopbackMetric: String, CaseIterable {
  case connect, firstFrame, delay, loss, longestGap, frameRate, psnr, continuity, avOffset

  var subject: Assertion.Subject {
    let unit: FigureUnit =
      switch self {
      case .connect, .firstFrame, .delay, .longestGap, .avOffset: .milliseconds
      case .loss, .continuity: .percent
      case .frameRate: .framesPerSecond
      case .psnr: .decibels
      }
    return Assertion.Subject(name: rawValue, units: [unit])
  }
}

extension LoopbackReport {
  /// The built-in verdict, and then each rule.
  package var checks: [Check] {
    let fault = failure.flatMap { $0.stage == .assert ? nil : "It failed at the \($0.stage) stage. \($0.reason)" }
    return [Check(name: "The media comes back right", finding: fault ?? "It did.", holds: fault == nil)]
      + outcomes.map(\.check)
  }

  package var junit: String { checks.junit(suite: "loopback", took: elapsed, notes: ["Source: " + source]) }

  mutating func apply(_ rules: [Assertion], sentFor duration: Duration) {
    outcomes = rules.map { rule in
      rule.outcome(among: LoopbackMetric(rawValue: rule.subject.name).flatMap { samples(of: $0, sentFor: duration) })
    }
    let broken = outcomes.filter { !$0.holds }.map { "\($0.rule): \($0.finding)." }
    if failure == nil, !broken.isEmpty { failure = (.assert, broken.joined(separator: " ")) }
  }

  private func samples(of metric: LoopbackMetric, sentFor duration: Duration) -> Samples? {
    switch metric {
    case .delay: video?.delays
    case .psnr: video?.psnr
    case .connect: Samples(connectTime?.inMilliseconds)
    case .firstFrame: Samples(firstFrameTime?.inMilliseconds)
    case .longestGap: Samples((video?.longestFreeze ?? audio?.back.longestGap)?.inMilliseconds)
    case .frameRate: Samples(video.map { Double($0.framesDecoded) / duration.inSeconds })
    case .loss:
      Samples(video.map { 100 * Double(max(0, $0.framesSent - $0.framesDecoded)) / Double(max(1, $0.framesSent)) })
    case .continuity: Samples(audio.map { 100 * $0.continuity })
    case .avOffset: Samples(offset.map(abs))
    }
  }
}
