import Basics

/// The unit of a figure in a report or a rule.
package enum FigureUnit: String, Sendable {
  case milliseconds = "ms"
  case percent = "%"
  case kilobits = "kbit/s"
  case framesPerSecond = "fps"
  case decibels = "dB"
  case count = ""

  package func text(_ value: Double) -> String {
    let places =
      switch self {
      case .percent: 2
      case .milliseconds: value < 100 ? 1 : 0
      case .kilobits: 0
      case .framesPerSecond, .decibels, .count: 1
      }
    return value.rounded(places: places).plain + (self == .percent || self == .count ? "" : " ") + rawValue
  }

  /// `text` is in lower case. A unit may be left out only where no other could be meant.
  func read(_ text: String) -> Double? {
    let scales: [String: Double] =
      switch self {
      case .milliseconds: ["ms": 1, "s": 1000]
      case .kilobits: ["k": 1, "m": 1000]
      case .percent, .framesPerSecond, .decibels: [rawValue.lowercased(): 1]
      case .count: [:]
      }
    let needsUnit = [.milliseconds, .kilobits, .percent].contains(self)
    guard !needsUnit || text == "0" || text.last?.isNumber == false else { return nil }
    return Settings.quantity(text, units: scales, in: 0...1e12)
  }

  var example: String {
    switch self {
    case .milliseconds: "a time with its unit, such as 500ms or 1s"
    case .percent: "a percentage, such as 0.1%"
    case .kilobits: "a rate with its unit, such as 800k or 2M"
    case .framesPerSecond, .decibels, .count: "a number"
    }
  }
}
