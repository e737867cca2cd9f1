import Basics
import ICEAgent
import Interfaces
import MediaIO
import PeerJobs
import RoomServer

extension StringProtocol {
  /// The same for `video-bitrate`, `videoBitrate` and `video_bitrate`.
  var optionKey: String { lowercased().filter { !"-_.".contains($0) } }
}

extension String {
  fileprivate func replacingSuffix(_ suffix: String, with other: String) -> String {
    String(decoding: utf8.dropLast(suffix.utf8.count), as: UTF8.self) + other
  }
}

extension Setting {
  static let source = Setting("source", "SOURCE", repeatable: true, "What to publish")

  var isPath: Bool { ["PATH", "PEM", "FOLDER"].contains(value) }

  /// The file that a value names, if it names one.
  func path(in text: String) -> String? {
    guard let source = source(in: text) else { return isPath && !text.isEmpty ? text : nil }
    let isOther = ["test", "-", ""].contains(source) || source.firstRange(of: "://") != nil
    return isOther || ["alsa:", Source.programPrefix].contains(where: source.hasPrefix) ? nil : source
  }

  /// The source or the server that a value names, if it names one.
  func address(in text: String) -> String? {
    source(in: text)
      ?? (["to", "from", "audio-from", "speaker", "speaker-from", "ice-server", "client-ice-server"].contains(name)
        ? text : nil)
  }

  /// The value, with the file that it names made absolute. Nil is this process's folder.
  func resolved(_ text: String, from folder: String? = nil) -> String {
    guard let path = path(in: text) else { return text }
    return text.replacingSuffix(path, with: absolutePath(path, from: folder))
  }

  private func source(in text: String) -> String? {
    if name == Self.source.name || value == "SINK" { return text }
    // What has an @ may be a mistyped address with a password, which is masked only as an address.
    if name == "from" { return text.contains("@") ? nil : text }
    guard value == "NAME=SOURCE", let equals = text.utf8.firstIndex(of: UInt8(ascii: "=")) else { return nil }
    return String(decoding: text.utf8[equals...].dropFirst(), as: UTF8.self)
  }
}

extension [Setting] {
  func named(_ name: String) -> Setting? { first { $0.name.optionKey == name.optionKey } }
}

extension Settings {
  mutating func add(_ texts: [String], for setting: Setting) throws(UsageError) {
    if let text = texts.first(where: { $0.utf8.contains(0) || $0.utf8.count > 8192 }) {
      throw .badValue(
        setting: setting.name, value: withoutSecrets(text), expected: "at most 8192 bytes, none of them zero")
    }
    // These are read again at each start and connection, which a pipe would stall.
    if ["PATH", "PEM"].contains(setting.value), let path = texts.first(where: { !Source.file($0).isStoredFile }) {
      throw .badValue(setting: setting.name, value: path, expected: "an ordinary file")
    }
    if setting.name == Setting.source.name { operands = texts }
    for text in texts { try add(text, for: setting) }
  }
}

extension JobKind {
  package var settings: [Setting] {
    switch self {
    case .publish: [.source] + PublishJob.settings
    case .record: RecordJob.settings
    case .play: PlayJob.settings
    case .serve: RoomServer.Configuration.settings
    }
  }
}

/// A job as text, under the names of its flags. Config, requests and saved state all come to this.
package struct JobSpec: Sendable, Equatable {
  enum Job {
    case publish(PublishJob)
    case record(RecordJob)
    case play(PlayJob)
    case serve(RoomServer.Configuration)
  }

  package let kind: JobKind
  package var values: [String: [String]] = [:]

  init(_ kind: JobKind) { self.kind = kind }

  /// Takes the members of `options` that are this kind's, in any spelling. Relative paths start from this process's folder.
  init(_ kind: JobKind, options: JSONValue) {
    self.kind = kind
    for (name, value) in options.object ?? [:] {
      guard let setting = kind.settings.named(name) else { continue }
      let texts = Self.texts(of: value).map { setting.resolved($0) }
      values[setting.name] = texts.isEmpty ? nil : texts
    }
  }

  static func texts(of value: JSONValue) -> [String] { (value.array ?? [value]).map { $0.string ?? $0.description } }

  /// The files that `job` looks at.
  var inputPaths: [String] {
    kind.settings.filter { $0.value != "FOLDER" }.flatMap { values[$0.name, default: []].compactMap($0.path) }
  }

  /// Runs `read` off the control thread, as a call on these files.
  func readingFiles<Value: Sendable>(_ read: @escaping @Sendable () throws -> Value) async throws -> Value {
    // Any other source is first tried as a name in the working directory.
    try await FileCalls.run(on: inputPaths.isEmpty ? absolutePath(".") : inputPaths.joined(separator: " or "), read)
  }

  /// Blocks while it reads files.
  func job() throws -> Job {
    var settings = Settings()
    for setting in kind.settings { try settings.add(values[setting.name] ?? [], for: setting) }
    switch kind {
    case .publish:
      var job = try PublishJob(settings)
      job.waits = true
      return .publish(job)
    case .record:
      var job = try RecordJob(settings)
      job.waits = true
      return .record(job)
    case .play:
      var job = try PlayJob(settings)
      guard job.sink != .standardOutput else { throw UsageError.conflict("A daemon's job", "standard output") }
      job.waits = true
      return .play(job)
    case .serve: return .serve(try RoomServer.Configuration(settings))
    }
  }

  func json(_ show: (_ text: String, _ setting: Setting) -> String = { text, _ in text }) -> JSONValue {
    var object: JSONObject = [:]
    for setting in kind.settings {
      guard let texts = values[setting.name]?.map({ JSONValue.string(show($0, setting)) }) else { continue }
      object[setting.name] = setting.isRepeatable ? .array(texts) : texts.last
    }
    return .object(object)
  }

  var maskedJSON: JSONValue { json { text, setting in setting.masked(text) } }
}

extension Setting {
  /// A value of this setting, fit to be shown.
  package func masked(_ text: String) -> String {
    if ["token", "secret"].contains(where: name.hasSuffix) { return Secrets.standIn }
    if name.hasSuffix("ice-server"), let server = ICEServer(text) { return server.uri }
    guard path(in: text) == nil, let address = address(in: text) else {
      return Secrets.mask(text.firstRange(of: "://") == nil ? text : withoutSecrets(text))
    }
    let hasNoSecrets = address == "test" || address.hasPrefix("alsa:")
    return Secrets.mask(hasNoSecrets ? text : text.replacingSuffix(address, with: withoutSecrets(address)))
  }
}
