import Basics
import Glibc
import PeerJobs

/// The paths and URL schemes that requests may name. The config file's own jobs are not held to it.
struct Confinement {
  static let schemes = ["ws", "wss", "http", "https", "rtsp", "rtsps", "alsa", "stun", "turn", "turns"]

  /// Nil allows all.
  var paths: [String]?
  var schemes: [String]?

  func check(_ spec: JobSpec) async throws {
    for setting in spec.kind.settings {
      for text in spec.values[setting.name] ?? [] {
        if JobSpec.isPath(text, for: setting) {
          try await check(path: text)
        } else if ["source", "to", "from", "audio-from", "ice-server"].contains(setting.name), text != "test" {
          try check(address: text)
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

  private func check(address: String) throws(DaemonError) {
    guard address != "-" else {
      throw DaemonError(.forbidden, "The daemon cannot read a client's standard input. Use a named pipe.")
    }
    let scheme = String(address.lowercased().prefix { $0 != ":" })
    guard schemes?.contains(scheme) != false else {
      throw DaemonError(
        .forbidden, "Requests may not use the scheme \(scheme.quoted). Add it to 'allow-scheme' in the config.")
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
    var (existing, rest) = (path, [Substring]())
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
