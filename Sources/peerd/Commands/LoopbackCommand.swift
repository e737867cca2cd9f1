import Basics
import PeerJobs

extension Command {
  static let loopback = Command(
    name: "loopback", operands: "[SOURCE]", summary: "Send a source through the whole stack, and check what comes back",
    settings: LoopbackJob.settings + [ReportFile.junit, .mediaThreads],
    mainOptions: ["via", "duration", "assert", "junit"],
    examples: [
      "peerd loopback", "peerd loopback clip.mp4 --assert 'delay.p95<100ms' --junit loopback.xml",
      "peerd loopback --via wss://example.org:8443/room --room lab",
    ]
  ) { settings, output in
    let job = try LoopbackJob(settings)
    return {
      let junit = try settings.text(ReportFile.junit).map(ReportFile.init)
      let report = await job.run()
      output.result(json: report.json, text: report.table)
      try junit?.write(report.junit)
      if let failure = report.failure {
        throw StageFailure(command: "Loopback", stage: failure.stage.rawValue, reason: failure.reason)
      }
    }
  }
}

struct StageFailure: Error, CustomStringConvertible {
  let command: String
  let stage: String
  let reason: String

  var description: String { "\(command) failed at the \(stage) stage. \(reason)" }
}

extension LoopbackReport {
  fileprivate var json: JSONValue {
    [
      "passed": .bool(failure == nil), "failedStage": JSONValue(failure?.stage.rawValue),
      "reason": JSONValue(failure?.reason),
      "source": .string(source), "connectMs": JSONValue(connectTime?.inMilliseconds, places: 1),
      "firstFrameMs": JSONValue(firstFrameTime?.inMilliseconds, places: 1), "srtpProfile": JSONValue(srtpProfile),
      "route": route?.json ?? .null,
      "video": video?.json ?? .null, "audio": audio?.json ?? .null, "avOffsetMs": JSONValue(offset, places: 1),
      "assertions": .array(outcomes.map(\.json)),
    ]
  }

  fileprivate var table: String {
    var rows = [["Source", source]]
    if let connectTime { rows.append(["Connect", "\(connectTime.inMilliseconds.fixed(0)) ms, \(srtpProfile ?? "")"]) }
    if let firstFrameTime {
      rows.append(["First frame", "\(firstFrameTime.inMilliseconds.fixed(0)) ms from the start"])
    }
    rows += (video?.rows ?? []) + (audio?.rows ?? [])
    if let offset { rows.append(["A/V offset", "\(offset.fixed(0)) ms"]) }
    rows += outcomes.map { ["Rule", "\($0.rule) \($0.holds ? "holds" : "FAILED"): \($0.finding)"] }
    return Output.table(rows + [["Result", failure.map { "FAILED at the \($0.stage) stage" } ?? "passed"]])
  }
}

extension LoopbackReport.Video {
  private var delayFigures: [(name: String, value: Double?)] {
    [50, 95, 99].map { ("p\($0)", delays.percentile($0)) } + [("max", delays.highest)]
  }

  fileprivate var json: JSONValue {
    var delay: JSONObject = [:]
    for (name, value) in delayFigures { delay[name] = JSONValue(value, places: 1) }
    return [
      "codec": JSONValue(codec?.rawValue), "width": JSONValue(size?.width), "height": JSONValue(size?.height),
      "framesSent": JSONValue(framesSent), "framesDecoded": JSONValue(framesDecoded),
      "framesDropped": JSONValue(framesDropped), "framesLostAtStart": JSONValue(framesLostAtStart),
      "framesUnreadable": JSONValue(framesUnreadable), "framesOutOfOrder": JSONValue(framesOutOfOrder),
      "delayMs": .object(delay), "longestFreezeMs": JSONValue(longestFreeze.inMilliseconds, places: 1),
      "psnrDb": ["mean": JSONValue(psnr.mean, places: 2), "min": JSONValue(psnr.lowest, places: 2)],
    ]
  }

  fileprivate var rows: [[String]] {
    var rows = [
      [
        "Frames",
        "\(framesSent) sent, \(framesDecoded) decoded"
          + (framesLostAtStart > 0 ? ", \(framesLostAtStart) lost in the first second" : "")
          + (framesDropped > 0 ? ", \(framesDropped) dropped before encoding" : ""),
      ]
    ]
    guard let codec, let size, let mean = psnr.mean, let lowest = psnr.lowest else { return rows }
    rows.append([
      "Delay", delayFigures.map { "\($0.name) \(($0.value ?? 0).fixed(1))" }.joined(separator: ", ") + " ms",
    ])
    rows.append(["Freezes", "at most \(longestFreeze.inMilliseconds.fixed(0)) ms between frames"])
    return rows + [["Picture", "\(codec.name) \(size), PSNR \(mean.fixed(1)) dB (lowest \(lowest.fixed(1)))"]]
  }
}

extension LoopbackReport.Audio {
  fileprivate var json: JSONValue {
    [
      "secondsSent": JSONValue(sent.inSeconds, places: 3),
      "secondsDecoded": JSONValue(back.duration.inSeconds, places: 3),
      "continuity": JSONValue(continuity, places: 4),
      "longestGapMs": JSONValue(back.longestGap.inMilliseconds, places: 1),
      "beepsSent": JSONValue(beepsSent), "beepsHeard": JSONValue(beepsHeard),
    ]
  }

  fileprivate var rows: [[String]] {
    let gap = back.longestGap.inMilliseconds.fixed(0)
    return [
      [
        "Audio",
        "\((continuity * 100).fixed(1))% continuous, \(beepsHeard) of \(beepsSent) beeps, at most \(gap) ms between packets",
      ]
    ]
  }
}
