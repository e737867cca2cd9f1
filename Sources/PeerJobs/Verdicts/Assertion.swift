import Basics

/// A rule such as `firstFrame.p95<1s`.
package struct Assertion: Sendable {
  /// What a rule can be about.
  package struct Subject: Sendable, Equatable {
    let name: String
    let units: [FigureUnit]
    /// Whether a rule may name a statistic of it.
    var isSampled = true
  }

  package struct Outcome: Sendable {
    package let rule: String
    /// Nil if nothing was measured, which fails.
    let value: Double?
    let unit: FigureUnit
    package let holds: Bool

    package var finding: String { value.map { "it was \(unit.text($0))" } ?? "nothing was measured" }
    package var json: JSONValue {
      ["rule": .string(rule), "value": JSONValue(value, places: 3), "passed": .bool(holds)]
    }
    var check: Check { Check(name: rule, finding: finding, holds: holds) }
  }

  static let setting = Setting("assert", "RULE", repeatable: true, "Fail unless this holds, as in 'delay.p95<300ms'")
  private static let synonyms = ["fps": "framerate"]

  let rule: String
  let subject: Subject
  let bound: Double
  let unit: FigureUnit
  private let statistic: String
  private let comparison: String

  package init(_ text: String, about subjects: [Subject]) throws(UsageError) {
    func refusal(_ expected: String) -> UsageError { .badValue(setting: "assert", value: text, expected: expected) }
    rule = text.filter { !$0.isWhitespace }
    let left = rule.prefix { !"<>=".contains($0) }
    comparison = String(rule.dropFirst(left.count).prefix { "<>=".contains($0) })
    let right = rule.dropFirst(left.count + comparison.count).lowercased()
    guard ["<", "<=", ">", ">=", "=="].contains(comparison) else {
      throw refusal("a rule with <, <=, >, >= or ==, in quotes, such as 'firstFrame.p95<1s'")
    }
    let parts = left.lowercased().split(separator: ".", maxSplits: 1, omittingEmptySubsequences: false).map(String.init)
    let name = Self.synonyms[parts[0]] ?? parts[0]
    guard let subject = subjects.first(where: { $0.name.lowercased() == name }), subject.isSampled || parts.count == 1
    else {
      throw refusal("a rule about one of: " + subjects.map(\.name).joined(separator: ", "))
    }
    self.subject = subject
    // With no statistic, the rule is about every measurement.
    statistic = parts.dropFirst().first ?? (comparison.hasPrefix(">") ? "min" : "max")
    guard Samples.isStatistic(statistic) else { throw refusal("min, mean, max, or p1 to p99 after the dot") }
    unit = subject.units.first { $0.read(right) != nil } ?? subject.units[0]
    guard let bound = unit.read(right) else { throw refusal("\(unit.example), after the \(comparison)") }
    self.bound = bound
  }

  func outcome(among samples: Samples?) -> Outcome {
    let value = samples?[statistic]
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
