import Basics
import PeerJobs
import PeerNet

/// Everything that is wrong with a config file.
package struct ConfigError: Error, CustomStringConvertible {
  package let path: String
  package let faults: [ConfigFault]

  package var lines: [String] { faults.map { "\(path):\($0.line): \($0.message)".printable } }
  package var description: String { lines.joined(separator: " ") }
}

package struct Config: Sendable {
  private static let maxSize = 1 << 20

  package static let socket = Setting(
    "socket", "PATH", "The control socket (default: $PEERD_SOCKET, or peerd/control.sock in $XDG_RUNTIME_DIR or /run)")
  package static let stateFolder = Setting(
    "state-dir", "FOLDER", "For saved jobs and uploads (default: $STATE_DIRECTORY, or ~/.local/state/peerd)")
  static let metrics = Setting("metrics", "HOST:PORT", "Serve /metrics and /health here")
  static let allowPath = Setting(
    "allow-path", "PATH", repeatable: true, "Requests may name only files in or at this path")
  static let allowScheme = Setting(
    "allow-scheme", "SCHEME", repeatable: true, "Requests may name only URLs of this scheme")
  static let allowExec = Setting("allow-exec", "Requests may name exec: sources, and so run any program")
  static let uploadLimit = Setting("upload-limit", "SIZE", "The most that uploads may take in all (default: 1G)")

  /// The daemon's own, as against its jobs'.
  package static let settings = [
    socket, stateFolder, metrics, allowPath, allowScheme, allowExec, uploadLimit, .mediaThreads,
  ]

  package var jobs: [(id: String, spec: JobSpec)] = []
  var values: [String: [String]] = [:]

  private(set) var isEmptyFile = false

  package init() {}

  package init(contentsOf path: String) throws {
    try self.init(parsing: try Files.read(path, limit: Self.maxSize), path: path)
  }

  /// The same, off the control thread.
  static func read(_ path: String) async throws -> Config {
    let bytes = try await FileCalls.run(on: path) { try Files.read(path, limit: maxSize) }
    do {
      // Named by its contents, so that a config that no longer names a stuck file is tried.
      return try await FileCalls.run(on: "\(path)#\(bytes.hashValue)") { try Config(parsing: bytes, path: path) }
    } catch is FileCalls.Call {
      throw DaemonError(stuckOn: "A file that \(path.quoted) names")
    }
  }

  package init(parsing bytes: [UInt8], path: String) throws(ConfigError) {
    var reader = ConfigReader(folder: Files.folder(of: path))
    self = reader.read(bytes)
    isEmptyFile = bytes.isEmpty
    guard reader.faults.isEmpty else {
      throw ConfigError(path: path, faults: reader.faults.sorted { $0.line < $1.line })
    }
  }

  /// The jobs as `list` shows them.
  package var maskedJobs: [JSONValue] {
    jobs.map { ["id": .string($0.id), "kind": .string($0.spec.kind.rawValue), "options": $0.spec.maskedJSON] }
  }
}

/// The daemon's own settings, as values.
struct DaemonOptions: Sendable {
  let socket: String?
  let stateFolder: String?
  let metrics: HostAndPort?
  let allowedPaths: [String]?
  let allowedSchemes: [String]?
  let allowsPrograms: Bool
  let uploadLimit: Int
  let mediaThreads: Int?

  init(_ values: [String: [String]]) throws {
    var settings = Settings()
    for setting in Config.settings { for text in values[setting.name] ?? [] { try settings.add(text, for: setting) } }
    socket = settings.text(Config.socket)
    stateFolder = settings.text(Config.stateFolder)
    metrics = try settings.text(Config.metrics).map(HostAndPort.init(parsing:))
    allowedPaths = values[Config.allowPath.name]
    allowedSchemes = values[Config.allowScheme.name]?.map { String($0.lowercased().prefix { $0 != ":" }) }
    if let unknown = allowedSchemes?.first(where: { !Confinement.schemes.contains($0) }) {
      throw UsageError.badValue(
        setting: Config.allowScheme.name, value: unknown,
        expected: "some of: " + Confinement.schemes.joined(separator: ", "))
    }
    allowsPrograms = try settings.isOn(Config.allowExec)
    uploadLimit = try settings.bytes(Config.uploadLimit) ?? 1_000_000_000
    mediaThreads = try settings.mediaThreads()
  }
}
