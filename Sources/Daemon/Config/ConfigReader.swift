import Basics
import Interfaces
import PeerJobs

/// Reads a config file to its end, and notes every fault on the way.
struct ConfigReader {
  private typealias Values = [String: [String]]

  private static let maxFaults = 100
  /// Valid values for what a job cannot do without, so that the rest of it can be checked.
  private static let standIns: [JobKind: Values] = [
    .publish: ["source": ["test"]], .record: ["from": ["ws://localhost/room"], "out": ["."]],
    .play: ["from": ["ws://localhost/room"], "to": ["/run/pipe"]],
  ]

  private(set) var faults: [ConfigFault] = []
  private let folder: String

  init(folder: String) { self.folder = folder }

  mutating func read(_ bytes: [UInt8]) -> Config {
    var config = Config()
    let root: YAMLNode
    do { root = try YAMLNode(parsing: bytes) } catch {
      faults.append(error)
      return config
    }
    var own: [YAMLNode.Entry] = []
    for entry in entries(of: root, expecting: "settings such as 'publish:'", sameIf: \.optionKey) {
      guard let kind = JobKind(rawValue: entry.key.lowercased()) else {
        // As in Compose files, these hold anchors.
        if !entry.key.hasPrefix("x-") { own.append(entry) }
        continue
      }
      for job in entries(of: entry.value, expecting: "jobs, each under a name of your choice", sameIf: \.self) {
        guard faults.count < Self.maxFaults, let spec = readJob(job, kind: kind, beside: config.jobs.map(\.id)) else {
          continue
        }
        config.jobs.append((job.key, spec))
      }
    }
    let (values, lines) = read(own, as: Config.settings, alsoKnown: JobKind.allCases.map(\.rawValue))
    check(values, lines: lines, standIns: [:], at: root.line) { _ = try DaemonOptions($0) }
    config.values = values
    return config
  }

  private mutating func readJob(_ job: YAMLNode.Entry, kind: JobKind, beside others: [String]) -> JobSpec? {
    if kind.settings.named(job.key) != nil, !job.value.isMap {
      note(
        job.line,
        "\(job.key.quoted) belongs to a job. Put a name such as 'main:' above the job's settings, and indent them.")
      return nil
    }
    guard others.count < Supervisor.maxJobs else {
      note(job.line, "There are more than \(Supervisor.maxJobs) jobs. Split them among daemons.")
      return nil
    }
    if others.contains(job.key) { note(job.line, "Another job is named \(job.key.quoted). Rename one.") }
    if Supervisor.isAssigned(id: job.key) || !(1...64).contains(job.key.count) || job.key != job.key.printable {
      note(
        job.line,
        "A job cannot be named \(job.key.quoted). Use 1 to 64 characters, and leave 'job-NUMBER' to the daemon.")
    }
    let given = entries(of: job.value, expecting: "the job's settings", sameIf: \.optionKey)
    var (values, lines) = read(given, as: kind.settings)
    values = values.filter { !$0.value.isEmpty }
    let standIns = Self.standIns[kind] ?? [:]
    for name in standIns.keys.sorted() where values[name] == nil {
      if !faults.contains(where: { $0.line == lines[name] }) {
        note(job.line, "The job \(job.key.quoted) has no '\(name)'. Add it.")
      }
    }
    var spec = JobSpec(kind)
    check(values.merging(standIns) { given, _ in given }, lines: lines, standIns: standIns, at: job.line) {
      spec.values = $0
      _ = try spec.job()
    }
    spec.values = values
    return spec
  }

  private mutating func entries(of node: YAMLNode, expecting: String, sameIf identity: (String) -> String) -> [YAMLNode
    .Entry]
  {
    if case .nothing = node.content { return [] }
    guard case .map(let entries) = node.content else {
      note(node.line, "This should be \(expecting), as 'name: value' with a space and with no dash.")
      return []
    }
    var seen: [String: Int] = [:]
    return entries.filter { entry in
      guard let first = seen.updateValue(entry.line, forKey: identity(entry.key)) else { return true }
      note(
        entry.line, "\(entry.key.quoted) is also on line \(first). Keep one, with a list if it takes several values.")
      return false
    }
  }

  private mutating func read(_ entries: [YAMLNode.Entry], as settings: [Setting], alsoKnown: [String] = [])
    -> (values: Values, lines: [String: Int])
  {
    var values = Values()
    var lines: [String: Int] = [:]
    for entry in entries where faults.count < Self.maxFaults {
      guard let setting = settings.named(entry.key) else {
        let nearest = entry.key.nearest(in: settings.map(\.name) + alsoKnown).map { "Did you mean '\($0)'?" }
        let hint = Config.settings.named(entry.key).map { _ in "It holds for the whole daemon: put it at the top level."
        }
        note(
          entry.line, "There is no setting \(entry.key.quoted) here. " + (hint ?? nearest ?? "Check its indentation."))
        continue
      }
      lines[setting.name] = entry.line
      do { values[setting.name] = try texts(of: entry.value, for: setting) } catch {
        note(entry.line, explanation(of: error))
      }
    }
    return (values, lines)
  }

  private func texts(of node: YAMLNode, for setting: Setting, isInList: Bool = false) throws(DaemonError) -> [String] {
    switch node.content {
    case .text(let written):
      guard !"“”‘’".contains(written.first ?? " ") else {
        throw DaemonError(
          .invalidParams, "'\(setting.name)' starts with a curly quote, which YAML does not know. Use \".")
      }
      let text = try Placeholders(folder: folder).fill(written.trimmed)
      guard setting.value == nil else { return [setting.resolved(text, from: folder)] }
      return [
        ["yes": "true", "on": "true", "1": "true", "no": "false", "off": "false", "0": "false"][text.lowercased()]
          ?? text.lowercased()
      ]
    case .list(let items) where setting.isRepeatable && !isInList:
      return try items.map { item throws(DaemonError) in try texts(of: item, for: setting, isInList: true) }.flatMap {
        $0
      }
    case .nothing:
      throw DaemonError(.invalidParams, "'\(setting.name)' has no value. Give one, in quotes if it starts with # or &.")
    case .list, .map:
      throw DaemonError(
        .invalidParams,
        "'\(setting.name)' takes \(setting.isRepeatable ? "a value or a list" : "one value"). Check the indentation, "
          + "and put a value with punctuation in quotes.")
    }
  }

  /// `validate` stops at its first error. So each error is traced to its setting, which is then left out.
  private mutating func check(
    _ values: Values, lines: [String: Int], standIns: Values, at line: Int, _ validate: (Values) throws -> Void
  ) {
    func error(in values: Values) -> (any Error)? {
      do { try validate(values) } catch { return error }
      return nil
    }
    func isMissing(_ error: (any Error)?) -> Bool { if case UsageError.required? = error { true } else { false } }
    var rest = values
    while let found = error(in: rest) {
      // What is missing may be what was left out.
      if isMissing(found), rest != values { return }
      let suspects = rest.keys.filter { rest[$0] != standIns[$0] }.sorted { lines[$0] ?? 0 > lines[$1] ?? 0 }
      var culprit = suspects.first { name in
        var without = rest
        without[name] = standIns[name]
        let next = error(in: without)
        return next.map { "\($0)" } != "\(found)" && !isMissing(next)
      }
      if case UsageError.badValue(let name, _, _) = found, suspects.contains(name) { culprit = name }
      note(culprit.flatMap { lines[$0] } ?? line, explanation(of: found))
      guard let culprit else { return }
      rest[culprit] = standIns[culprit]
    }
  }

  private mutating func note(_ line: Int, _ message: String) {
    let fault = ConfigFault(line: line, message: message)
    if faults.count < Self.maxFaults, !faults.contains(fault) { faults.append(fault) }
  }
}

extension YAMLNode {
  fileprivate var isMap: Bool {
    switch content {
    case .map, .nothing: true
    case .text, .list: false
    }
  }
}
