import Basics
import Glibc

/// What the console keeps between runs: typed lines, and connections with their opening values. Never a secret.
struct Memory {
  struct Connection {
    let address: String
    let spec: String?
    var opening: JSONObject = [:]
  }

  private static let mostConnections = 20

  static var modulesFolder: String? { folder("XDG_CONFIG_HOME", or: ".config").map { $0 + "/modules" } }

  private let historyPath = folder("XDG_STATE_HOME", or: ".local/state").map { $0 + "/console-history" }
  private let connectionsPath = folder("XDG_STATE_HOME", or: ".local/state").map { $0 + "/console-connections" }

  private static func folder(_ variable: String, or usual: String) -> String? {
    (environment(variable) ?? environment("HOME").map { "\($0)/\(usual)" }).map { $0 + "/peerd" }
  }

  /// The latest is last. What cannot be read is forgotten.
  var connections: [Connection] {
    lines(of: connectionsPath).compactMap { try? JSONValue(parsing: $0) }.compactMap { json in
      json["address"]?.string.map {
        Connection(address: $0, spec: json["spec"]?.string, opening: json["opening"]?.object ?? [:])
      }
    }
  }

  func keep(_ connection: Connection) throws(ConsoleError) {
    guard let connectionsPath else { return }
    let all = connections.filter { $0.address != connection.address } + [connection]
    let lines = all.suffix(Self.mostConnections).map { each -> JSONValue in
      var opening = each.opening
      for (name, value) in opening where name == "sessionId" || NamedSecrets.masked([name: value]) != [name: value] {
        opening[name] = nil
      }
      let spec = each.spec.map { $0.contains("://") ? withoutSecrets($0) : $0 }
      return ["address": .string(each.address), "spec": JSONValue(spec), "opening": .object(opening)]
    }
    try LocalFile.write(lines.map(\.description), to: connectionsPath, flags: O_TRUNC)
  }

  /// Also cuts the file down to what is returned.
  func loadHistory() -> [String] {
    guard let historyPath, LocalFile.exists(historyPath) else { return [] }
    let kept = Array(lines(of: historyPath).filter { !$0.isEmpty }.suffix(LineEditor.historySize))
    try? LocalFile.write(kept, to: historyPath, flags: O_TRUNC)
    return kept
  }

  func keep(line: String) {
    guard let historyPath, line.utf8.count <= 2000, !Word.holdSecret(Word.split(line)) else { return }
    try? LocalFile.write([line], to: historyPath, flags: O_APPEND)
  }

  private func lines(of path: String?) -> [String] { path.flatMap { try? LocalFile.lines(of: $0) } ?? [] }
}
