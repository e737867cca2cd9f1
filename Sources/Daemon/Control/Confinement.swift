import Basics
import Glibc
import Interfaces
import MediaIO
import PeerJobs
import PeerNet

/// The paths, URL schemes and programs that requests may name. The config file's own jobs are not held to it.
struct Confinement {
  static let schemes = ServerScheme.webSocketSchemes + Source.urlSchemes + ["alsa", "stun", "turn", "turns"]

  /// Nil allows all.
  var paths: [String]?
  var schemes: [String]?
  var allowsPrograms = false

  /// Reads a job that a request asks for. `named` is the part of it that the request gave, if that is not all.
  func read(_ spec: JobSpec, named: JobSpec? = nil) async throws -> JobSpec.Job {
    try await check(named ?? spec)
    return try await spec.readingFiles {
      do { return try spec.job() } catch { throw DaemonError(.invalidParams, explanation(of: error)) }
    }
  }

  /// Reads options that are not those of a kind of job.
  func read<Value: Sendable>(
    _ options: JSONValue, as known: [Setting], _ make: @escaping @Sendable (Settings) throws -> Value
  ) async throws -> Value {
    // Between them, these two kinds have every option that names a path or a URL.
    for kind in [JobKind.publish, .record] { try await check(JobSpec(kind, options: options)) }
    return try await JobSpec(.publish, options: options).readingFiles {
      var settings = Settings()
      for (name, value) in options.object ?? [:] {
        guard let setting = known.named(name) else { continue }
        try settings.add(JobSpec.texts(of: value), for: setting)
      }
      return try make(settings)
    }
  }

  func readPublishJob(_ spec: JobSpec, named: JobSpec) async throws -> PublishJob {
    guard case .publish(let job) = try await read(spec, named: named) else {
      preconditionFailure("The spec is not that of a publish job")
    }
    return job
  }

  func check(_ spec: JobSpec) async throws {
    for setting in spec.kind.settings {
      for text in spec.values[setting.name] ?? [] {
        if let path = setting.path(in: text) {
          try await check(path: path)
          if setting.address(in: text) != nil { try checkIsNoList(path) }
        } else if let address = setting.address(in: text), address != "test" {
          try await check(address: address)
        }
      }
    }
  }

  func check(path: String) async throws {
    guard let paths else { return }
    if let real = try await FileCalls.run(on: path, { Self.resolved(path) }) {
      // The likely ones come first, so that one on a hung mount does not hold up requests for the others.
      for allowed in paths.filter({ path.hasPrefix($0) }) + paths.filter({ !path.hasPrefix($0) }) {
        let folder = try await FileCalls.run(on: allowed) { Self.resolved(allowed) }
        if let folder, real.starts(with: folder) { return }
      }
    }
    throw DaemonError(
      .forbidden, "Requests may not name \(path.quoted). Add its folder to 'allow-path' in the config.")
  }

  /// A list can name any file or URL, and can change after it was checked.
  private func checkIsNoList(_ path: String) throws(DaemonError) {
    guard paths != nil || schemes != nil, path.lowercased().hasSuffix(".m3u") else { return }
    throw DaemonError(
      .forbidden, "With 'allow-path' or 'allow-scheme', requests may not name an .m3u list. Name its sources instead.")
  }

  private func check(address: String) async throws {
    guard address != "-" else {
      throw DaemonError(.forbidden, "The daemon cannot use a client's standard input or output. Use a named pipe.")
    }
    let scheme = String(decoding: address.utf8.prefix { $0 != UInt8(ascii: ":") }, as: UTF8.self).trimmed.lowercased()
    guard scheme != "exec" else {
      if allowsPrograms { return }
      throw DaemonError(.forbidden, "Requests may not run programs. Set 'allow-exec' in the config.")
    }
    guard schemes?.contains(scheme) != false else {
      throw DaemonError(
        .forbidden, "Requests may not use the scheme \(scheme.quoted). Add it to 'allow-scheme' in the config.")
    }
    // A path can have "://" in it too.
    if !Self.schemes.contains(scheme) {
      try await check(path: absolutePath(address))
      try checkIsNoList(address)
    }
    // ALSA's `file` and `tee` plugins take a path or a command in the device's name.
    let device = address.dropFirst(scheme.count + 1)
    let isPlain =
      device.allSatisfy { $0.isLetter || $0.isNumber || ":=,_-".contains($0) } && !device.contains("file:")
      && !device.contains("tee:")
    guard scheme != "alsa" || isPlain else {
      throw DaemonError(.forbidden, "Requests may name only plain ALSA devices. 'peerd devices' lists them.")
    }
  }

  /// The parts of a path after links are followed. Nil if where it leads cannot be known.
  private static func resolved(_ path: String) -> [Substring]? {
    var existing = path
    var rest: [Substring] = []
    while true {
      if let real = realpath(existing, nil) {
        defer { free(real) }
        return rest.contains("..") ? nil : String(cString: real).split(separator: "/") + rest.filter { $0 != "." }
      }
      var status = stat()
      guard errno == ENOENT, lstat(existing, &status) != 0, let slash = existing.lastIndex(of: "/") else { return nil }
      rest = existing[slash...].split(separator: "/") + rest
      existing = Files.folder(of: existing)
    }
  }
}
