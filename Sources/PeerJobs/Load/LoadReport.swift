import Basics
import RTP

/// What a load test measured, and the verdict.
package struct LoadReport: Sendable {
  private static let maxReasons = 32

  let target: String
  let assertions: [Assertion]
  let impairment: Impairment?
  var elapsed = Duration.zero
  var held = Duration.zero
  /// Why it did not run to its end.
  var cutShort: String?
  package internal(set) var samples: [LoadMetric: Samples] = [:]
  var generator = GeneratorSummary()
  var timeline = LoadTimeline()
  /// By each publisher. Nil if this process sends no video.
  var framesSent: Int?
  private(set) var publishers = (started: 0, failed: 0)
  private(set) var subscribers = (started: 0, failed: 0)
  private(set) var frames = (expected: 0, received: 0)
  private(set) var packets = (received: 0, lost: 0, resent: 0, nacks: 0, keyFrameRequests: 0)
  private(set) var verified = (subscribers: 0, frames: 0, beeps: 0, psnr: Samples())
  private var failureCounts: [LoadFailure: Int] = [:]

  init(_ job: LoadJob) {
    target = job.target
    assertions = job.assertions
    impairment = job.impairment(ofClient: 0)
  }

  var clients: Int { publishers.started + subscribers.started }
  var failedClients: Int { publishers.failed + subscribers.failed }
  var outcomes: [Assertion.Outcome] { assertions.map { $0.outcome(among: measurements(for: $0)) } }
  /// What this machine dropped is not the network's doing.
  var networkLoss: Int { max(0, packets.lost - generator.localDrops) }
  package var generatorLimits: [String] { generator.limits(lags: samples[.loopLag], framesSent: framesSent ?? 0) }

  /// By stage, with the commonest reason first.
  package var failures: [(stage: LoadFailure.Stage, count: Int, reasons: [(text: String, count: Int)])] {
    LoadFailure.Stage.allCases.compactMap { stage in
      let reasons = failureCounts.filter { $0.key.stage == stage }.map { (text: $0.key.reason, count: $0.value) }
        .sorted { ($1.count, $0.text) < ($0.count, $1.text) }
      return reasons.isEmpty ? nil : (stage, reasons.reduce(0) { $0 + $1.count }, reasons)
    }
  }

  package var checks: [Check] {
    var checks = [Check(name: "The test is complete", finding: cutShort ?? "it ran to its end", holds: cutShort == nil)]
    // A rule about failures takes the place of this one.
    if !assertions.contains(where: { $0.subject == .failures }) {
      let stages = failures.map { ", \($0.count) at the \($0.stage) stage" }.joined()
      checks.append(
        Check(
          name: "No client fails", finding: "\(failedClients) of \(clients) did\(stages)", holds: failedClients == 0)
      )
    }
    return checks + outcomes.map(\.check)
  }

  package var passed: Bool { checks.allSatisfy(\.holds) }

  /// Lines of a name and a text, for people.
  package var overview: [[String]] {
    func crowd(_ count: (started: Int, failed: Int)) -> String {
      "\(count.started)" + (count.failed > 0 ? ", of which \(count.failed) failed" : "")
    }
    let quality = verified.psnr.mean.map { ", at a PSNR of \($0.fixed(1)) dB" } ?? ""
    return [
      ["Server", target], ["Time", "\(elapsed.inSeconds.fixed(1)) s, of which \(held.inSeconds.fixed(1)) s held"],
      ["Publishers", crowd(publishers)], ["Subscribers", crowd(subscribers)],
      ["Frames", "\(frames.received) of \(frames.expected) received"],
      ["Verified", "\(verified.frames) pictures decoded, by \(verified.subscribers) of the subscribers\(quality)"],
      [
        "Packets",
        "\(packets.received) received, \(packets.resent) of them resent; \(networkLoss) lost on the way, "
          + "\(generator.localDrops) dropped by this machine",
      ],
      ["Generator", "\(generator.meanCPU.fixed(0))% of a core, and at most \(generator.highestCPU.fixed(0))%"],
    ]
  }

  /// A heading, and a line for each metric that was measured.
  package var percentiles: [[String]] {
    [[""] + Samples.statistics]
      + LoadMetric.allCases.compactMap { metric in
        samples[metric].map { taken in [metric.rawValue] + Samples.statistics.map { metric.unit.text(taken[$0] ?? 0) } }
      }
  }

  package var junit: String {
    let notes =
      overview.map { $0.joined(separator: ": ") } + generatorLimits.map { "The generator was the limit. " + $0 }
      + failures.flatMap { failure in failure.reasons.map { "\($1) at the \(failure.stage) stage: \($0)" } }
    return checks.junit(suite: "load", took: elapsed, notes: notes)
  }

  private func measurements(for rule: Assertion) -> Samples? {
    switch rule.subject {
    case .failures: Samples(Double(failedClients) * (rule.unit == .percent ? 100 / Double(max(1, clients)) : 1))
    case .localDrops: Samples(Double(generator.localDrops))
    default: LoadMetric(rawValue: rule.subject.name).flatMap { samples[$0] }
    }
  }

  mutating func add(_ result: ClientResult) {
    let failed = result.failure == nil ? 0 : 1
    if result.isPublisher {
      publishers = (publishers.started + 1, publishers.failed + failed)
    } else {
      subscribers = (subscribers.started + 1, subscribers.failed + failed)
    }
    if let failure = result.failure {
      let isKept = failureCounts[failure] != nil || failureCounts.count < Self.maxReasons
      failureCounts[isKept ? failure : LoadFailure(stage: failure.stage, reason: "Other reasons."), default: 0] += 1
    }
    for (metric, value) in result.figures { samples[metric, default: Samples()].add(value) }
    frames = (frames.expected + result.framesExpected, frames.received + result.framesReceived)
    for stream in result.inbound {
      packets.received += stream.packetsReceived
      packets.lost += stream.packetsLost
      packets.resent += stream.retransmittedPacketsReceived
      packets.nacks += stream.nackCount
      packets.keyFrameRequests += stream.pliCount + stream.firCount
    }
    guard let findings = result.findings, result.framesReceived > 0 else { return }
    verified.subscribers += 1
    verified.frames += findings.frames
    verified.beeps += findings.beeps
    if let quality = findings.quality { verified.psnr.add(quality) }
  }
}
