import Basics

/// A quantity that a load test measures many times.
package enum LoadMetric: String, Sendable, CaseIterable {
  case join, firstFrame, delay, loss, freezes, longestGap, bitrate, loopLag

  package enum Unit: String, Sendable {
    case milliseconds = "ms"
    case percent = "%"
    case kilobits = "kbit/s"
    case count = ""

    package func text(_ value: Double) -> String {
      let places = self == .percent ? 2 : self == .milliseconds && value < 100 ? 1 : self == .count ? 1 : 0
      return value.rounded(places: places).plain + (self == .percent || self == .count ? "" : " ") + rawValue
    }

    fileprivate func read(_ text: String) -> Double? {
      let scales: [String: Double] =
        switch self {
        case .milliseconds: ["ms": 1, "s": 1000]
        case .percent: ["%": 1]
        case .kilobits: ["k": 1, "m": 1000]
        case .count: [:]
        }
      guard self == .count || text == "0" || text.last?.isNumber == false else { return nil }
      return Settings.quantity(text, units: scales, in: 0...1e12)
    }

    fileprivate var example: String {
      switch self {
      case .milliseconds: "a time with its unit, such as 500ms or 1s"
      case .percent: "a percentage, such as 0.1%"
      case .kilobits: "a rate with its unit, such as 800k or 2M"
      case .count: "a number"
      }
    }
  }

  package var unit: Unit {
    switch self {
    case .join, .firstFrame, .delay, .longestGap, .loopLag: .milliseconds
    case .loss: .percent
    case .bitrate: .kilobits
    case .freezes: .count
    }
  }
}

/// A rule such as `firstFrame.p95<1s`.
package struct Assertion: Sendable {
  package struct Outcome: Sendable {
    package let rule: String
    /// Nil if nothing was measured, which fails.
    let value: Double?
    let unit: LoadMetric.Unit
    package let holds: Bool

    package var finding: String { value.map { "it was \(unit.text($0))" } ?? "nothing was measured" }
  }

  private enum Subject: Sendable {
    case metric(LoadMetric, statistic: String)
    case failures
    case localDrops
  }

  private let rule: String
  private let subject: Subject
  private let comparison: String
  private let bound: Double
  private let unit: LoadMetric.Unit

  package init(_ text: String) throws(UsageError) {
    func refusal(_ expected: String) -> UsageError { .badValue(setting: "assert", value: text, expected: expected) }
    rule = text.filter { !$0.isWhitespace }
    let left = rule.prefix { !"<>=".contains($0) }
    comparison = String(rule.dropFirst(left.count).prefix { "<>=".contains($0) })
    let right = rule.dropFirst(left.count + comparison.count).lowercased()
    guard ["<", "<=", ">", ">=", "=="].contains(comparison) else {
      throw refusal("a rule with <, <=, >, >= or ==, in quotes, such as 'firstFrame.p95<1s'")
    }
    let parts = left.lowercased().split(separator: ".", maxSplits: 1, omittingEmptySubsequences: false).map(String.init)
    if let metric = LoadMetric.allCases.first(where: { $0.rawValue.lowercased() == parts[0] }) {
      // With no statistic, the rule is about every measurement.
      let statistic = parts.dropFirst().first ?? (comparison.hasPrefix(">") ? "min" : "max")
      guard Samples.isStatistic(statistic) else { throw refusal("min, mean, max, or p1 to p99 after the dot") }
      subject = .metric(metric, statistic: statistic)
      unit = metric.unit
    } else if parts == ["failures"] {
      subject = .failures
      unit = right.hasSuffix("%") ? .percent : .count
    } else if parts == ["localdrops"] {
      subject = .localDrops
      unit = .count
    } else {
      let names = LoadMetric.allCases.map(\.rawValue) + ["failures", "localDrops"]
      throw refusal("a rule about one of: " + names.joined(separator: ", "))
    }
    guard let bound = unit.read(right) else { throw refusal("\(unit.example), after the \(comparison)") }
    self.bound = bound
  }

  /// Such a rule takes the place of the default, that no client may fail.
  var isAboutFailures: Bool { if case .failures = subject { true } else { false } }

  func outcome(in report: LoadReport) -> Outcome {
    let value: Double? =
      switch subject {
      case .metric(let metric, let statistic): report.samples[metric]?[statistic]
      case .failures:
        Double(report.failedClients) * (unit == .percent ? 100 / Double(max(1, report.clients)) : 1)
      case .localDrops: Double(report.generator.localDrops)
      }
    let holds = value.map { $0 < bound ? comparison.contains("<") : comparison.contains($0 > bound ? ">" : "=") }
    return Outcome(rule: rule, value: value, unit: unit, holds: holds ?? false)
  }
}

extension Samples {
  /// Those that a report shows.
  package static let statistics = ["min", "p50", "p95", "p99", "max"]

  fileprivate static func isStatistic(_ name: String) -> Bool {
    ["min", "mean", "max"].contains(name) || percent(in: name) != nil
  }

  package subscript(statistic: String) -> Double? {
    switch statistic {
    case "min": lowest
    case "mean": mean
    case "max": highest
    default: Self.percent(in: statistic).flatMap(percentile)
    }
  }

  private static func percent(in name: String) -> Int? {
    Int(name.dropFirst()).flatMap { name.hasPrefix("p") && (1...99).contains($0) ? $0 : nil }
  }
}
