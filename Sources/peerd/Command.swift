import Basics
import PeerJobs

struct Command: Sendable {
  static let json = Setting("json", "Print results as JSON, one object on each line")
  static let verbose = Setting("verbose", "Log signaling and other detail")

  let name: String
  let operands: String
  let summary: String
  let settings: [Setting]
  /// The names of those that help lists first. With none, it makes one list of all.
  var mainOptions: [String] = []
  let examples: [String]
  /// Checks the settings, and returns the work.
  let prepare: @Sendable (Settings, Output) throws -> @Sendable () async throws -> Void

  var allSettings: [Setting] { settings + [Self.json, Self.verbose] }
}

extension Settings {
  /// Reads `--name value` and `--name=value`. Everything after `--` is an operand.
  init(arguments: ArraySlice<String>, known: [Setting]) throws(UsageError) {
    self.init()
    var rest = arguments
    while let argument = rest.popFirst() {
      if argument == "--" {
        operands += rest
        return
      }
      guard argument.hasPrefix("-"), argument != "-" else {
        operands.append(argument)
        continue
      }
      let parts = argument.split(separator: "=", maxSplits: 1, omittingEmptySubsequences: false).map(String.init)
      guard let setting = known.first(where: { "--" + $0.name == parts[0] }) else {
        let nearest =
          parts[0] == "-v" ? Command.verbose.name : parts[0].drop { $0 == "-" }.nearest(in: known.map(\.name))
        throw .unknown(what: "option", name: parts[0], nearest: nearest.map { "--" + $0 })
      }
      if parts.count == 2 {
        try add(parts[1], for: setting)
      } else if let example = setting.value {
        guard let value = rest.popFirst(), !value.hasPrefix("--") else {
          throw .missingValue(setting: setting.name, example: example)
        }
        try add(value, for: setting)
      } else {
        try add("true", for: setting)
      }
    }
  }

  func refuseOperands() throws(UsageError) {
    if let operand = operands.first { throw .unexpectedOperand(operand) }
  }
}
