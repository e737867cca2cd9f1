import Basics

extension LoadReport {
  package var json: JSONValue {
    var report: JSONObject = [
      "passed": .bool(passed), "partial": .bool(cutShort != nil), "server": .string(target),
      "seconds": JSONValue(elapsed.inSeconds, places: 2), "secondsHeld": JSONValue(held.inSeconds, places: 2),
      "publishers": ["started": JSONValue(publishers.started), "failed": JSONValue(publishers.failed)],
      "subscribers": ["started": JSONValue(subscribers.started), "failed": JSONValue(subscribers.failed)],
    ]
    for metric in LoadMetric.allCases { report[metric.rawValue] = samples[metric]?.json(in: metric.unit) ?? .null }
    report["frames"] = [
      "sent": JSONValue(framesSent), "expected": JSONValue(frames.expected), "received": JSONValue(frames.received),
    ]
    report["packets"] = [
      "received": JSONValue(packets.received), "resent": JSONValue(packets.resent),
      "networkLoss": JSONValue(networkLoss), "localDrops": JSONValue(generator.localDrops),
      "nacks": JSONValue(packets.nacks), "keyFrameRequests": JSONValue(packets.keyFrameRequests),
    ]
    report["verified"] = [
      "subscribers": JSONValue(verified.subscribers), "pictures": JSONValue(verified.frames),
      "beeps": JSONValue(verified.beeps), "psnrDb": JSONValue(verified.psnr.mean, places: 2),
    ]
    let limits = generatorLimits
    report["generator"] = [
      "wasTheLimit": .bool(!limits.isEmpty), "limits": .array(limits.map(JSONValue.string)),
      "meanCpuPercent": JSONValue(generator.meanCPU, places: 1),
      "maxCpuPercent": JSONValue(generator.highestCPU, places: 1), "framesDropped": JSONValue(generator.framesDropped),
    ]
    report["failures"] = .array(
      failures.map { failure in
        let reasons = failure.reasons.map { JSONValue.object(["reason": .string($0), "count": JSONValue($1)]) }
        return [
          "stage": .string(failure.stage.rawValue), "count": JSONValue(failure.count), "reasons": .array(reasons),
        ]
      })
    report["assertions"] = .array(outcomes.map(\.json))
    report["timeline"] = .array(timeline.points.map(\.json))
    return .object(report)
  }
}

extension ClientResult {
  package var json: JSONValue {
    var result: JSONObject = [
      "failure": failure.map { ["stage": .string($0.stage.rawValue), "reason": .string($0.reason)] } ?? .null,
      "frames": JSONValue(framesReceived),
    ]
    for metric in LoadMetric.allCases where metric != .loopLag {
      result[metric.rawValue] = JSONValue(metric == .delay ? meanDelay : figures[metric], places: 3)
    }
    return .object(result)
  }
}

extension Samples {
  fileprivate func json(in unit: FigureUnit) -> JSONValue {
    var figures: JSONObject = ["unit": .string(unit.rawValue)]
    for name in Self.statistics + ["mean"] { figures[name] = JSONValue(self[name], places: 3) }
    return .object(figures)
  }
}

extension LoadTimeline.Point {
  fileprivate var json: JSONValue {
    [
      "seconds": JSONValue(seconds, places: 2), "publishers": JSONValue(publishers),
      "subscribers": JSONValue(subscribers), "failed": JSONValue(failed), "megabits": JSONValue(megabits, places: 3),
      "delayP50": JSONValue(delayP50, places: 1), "delayP95": JSONValue(delayP95, places: 1),
      "loss": JSONValue(loss, places: 3), "loopLag": JSONValue(loopLag, places: 1), "cpu": JSONValue(cpu, places: 1),
      "localDrops": JSONValue(localDrops),
    ]
  }
}
