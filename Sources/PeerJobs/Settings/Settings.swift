import Basics
import MediaIO

/// A job was described wrongly.
package enum UsageError: DescribedError, Equatable {
  case unknown(what: String, name: String, nearest: String?)
  case missingValue(setting: String, example: String)
  case badValue(setting: String, value: String, expected: String)
  case repeated(setting: String)
  case required(String)
  case conflict(String, String)
  case unexpectedOperand(String)
  case misplaced(String, fix: String)

  package var description: String {
    switch self {
    case .unknown(let what, let name, let nearest):
      "There is no \(what) \(name.quoted). " + (nearest.map { "Did you mean '\($0)'?" } ?? "See --help.")
    case .missingValue(let setting, let example): "--\(setting) needs a value. Write --\(setting) \(example)."
    case .badValue(let setting, let value, let expected): "--\(setting) cannot be \(value.quoted). Give \(expected)."
    case .repeated(let setting): "--\(setting) is given twice. Keep one."
    case .required(let what): "\(what) is missing. See --help."
    case .conflict(let first, let second): "\(first) and \(second) do not go together. Leave one out."
    case .misplaced(let text, let fix): "\(text.quoted) cannot stand there. Write: \(fix.printable)"
    case .unexpectedOperand(let text):
      "\(withoutSecrets(text).quoted) is not expected here. Quote a value that has spaces, and see --help."
    }
  }
}

extension UsageError {
  /// For a config file or a request, where options have no dashes and there is no `--help`.
  package var withoutFlags: String {
    func plain(_ text: String) -> String { text.split(separator: "--").joined() }
    return switch self {
    case .badValue(let setting, let value, let expected): "'\(setting)' cannot be \(value.quoted). Give \(expected)."
    case .required(let what): "\(plain(what)) is missing. Add it."
    default: plain(description)
    }
  }
}

/// A job's settings as text, and the readers that turn them into values.
package struct Settings: Sendable {
  private static let timeUnits = ["ms": 0.001, "s": 1, "m": 60, "h": 3600, "d": 86_400]

  package var operands: [String] = []
  private var values: [String: [String]] = [:]

  package init() {}

  package mutating func add(_ value: String, for setting: Setting) throws(UsageError) {
    guard setting.isRepeatable || values[setting.name] == nil else { throw .repeated(setting: setting.name) }
    values[setting.name, default: []].append(value)
  }

  package func all(_ setting: Setting) -> [String] { values[setting.name] ?? [] }
  package func text(_ setting: Setting) -> String? { values[setting.name]?.last }

  package func isOn(_ setting: Setting) throws(UsageError) -> Bool {
    try read(setting, expecting: "true or false") { Bool($0) } ?? false
  }

  package func read<Value>(_ setting: Setting, expecting expected: String, _ parse: (String) -> Value?)
    throws(UsageError)
    -> Value?
  {
    guard let text = text(setting) else { return nil }
    guard let value = parse(text.trimmed.lowercased()) else {
      throw .badValue(setting: setting.name, value: text, expected: expected)
    }
    return value
  }

  func choice<Value: RawRepresentable<String>>(_ setting: Setting, among choices: [Value]) throws(UsageError) -> Value?
  {
    try read(setting, expecting: "one of: " + choices.map(\.rawValue).joined(separator: ", ")) { text in
      choices.first { $0.rawValue == text }
    }
  }

  func number(_ setting: Setting, in range: ClosedRange<Double>) throws(UsageError) -> Double? {
    try read(setting, expecting: "a number from \(range.lowerBound.plain) to \(range.upperBound.plain)") {
      Self.quantity($0, units: [:], in: range)
    }
  }

  func duration(_ setting: Setting) throws(UsageError) -> Duration? {
    try read(setting, expecting: "seconds, or a time such as 90s, 10m, 2h or 7d") {
      Self.quantity($0, units: Self.timeUnits, in: 0.001...1e9).map { .seconds($0) }
    }
  }

  func playoutDelay(_ setting: Setting) throws(UsageError) -> ClosedRange<Duration>? {
    try read(setting, expecting: "the longest delay, such as 0, or a range such as 100ms-2s, up to 40s") { text in
      let parts = text.split(separator: "-", maxSplits: 1, omittingEmptySubsequences: false)
      let ends = parts.compactMap { Self.quantity(String($0), units: Self.timeUnits, in: 0...40) }
      guard ends.count == parts.count, let most = ends.last, ends[0] <= most else { return nil }
      return .seconds(ends.count == 2 ? ends[0] : 0) ... .seconds(most)
    }
  }

  func bitrate(_ setting: Setting, in range: ClosedRange<Double>) throws(UsageError) -> Int? {
    try read(
      setting,
      expecting: "bits per second, from \((range.lowerBound / 1000).plain)k to \((range.upperBound / 1000).plain)k"
    ) {
      Self.quantity($0, units: ["k": 1e3, "m": 1e6], in: range).map { Int($0) }
    }
  }

  func size(_ setting: Setting) throws(UsageError) -> VideoSize? {
    try read(setting, expecting: "a size such as 640x480, with sides from 16 to 4096") { text in
      let sides = text.split(separator: "x", omittingEmptySubsequences: false).map { Int($0) ?? 0 }
      return sides.count == 2 && sides.allSatisfy((16...4096).contains)
        ? VideoSize(width: sides[0], height: sides[1]) : nil
    }
  }

  package func bytes(_ setting: Setting) throws(UsageError) -> Int? {
    try read(setting, expecting: "a size such as 500M or 50G, of at least 100k") {
      Self.quantity(
        $0.hasSuffix("b") ? String($0.dropLast()) : $0, units: ["k": 1e3, "m": 1e6, "g": 1e9, "t": 1e12], in: 1e5...1e16
      ).map { Int($0) }
    }
  }

  func sampleRate(_ setting: Setting) throws(UsageError) -> Int? {
    try read(setting, expecting: "hertz, from 8000 to 192000") {
      Self.quantity($0, units: ["k": 1e3], in: 8000...192_000).map { Int($0.rounded()) }
    }
  }

  func channels(_ setting: Setting) throws(UsageError) -> Int? {
    try read(setting, expecting: "1 or 2") { text in [1, 2].first { $0 == Int(text) } }
  }

  func microphone() throws(UsageError) -> Source? { try soundDevice(.audioFrom).map(Source.microphone) }

  /// Without its `alsa:`.
  func soundDevice(_ setting: Setting) throws(UsageError) -> String? {
    guard let text = text(setting) else { return nil }
    guard text.lowercased().hasPrefix("alsa:"), text.count > 5 else {
      throw .badValue(
        setting: setting.name, value: withoutSecrets(text),
        expected: "alsa:DEVICE, as 'peerd devices' lists them")
    }
    return String(text.dropFirst(5))
  }

  static func quantity(_ text: String, units: [String: Double], in range: ClosedRange<Double>) -> Double? {
    let digits = text.prefix { $0.isNumber || $0 == "." }
    let unit = text.dropFirst(digits.count).trimmed
    guard let number = Double(digits), let scale = unit.isEmpty ? 1 : units[unit], range.contains(number * scale) else {
      return nil
    }
    return number * scale
  }
}
