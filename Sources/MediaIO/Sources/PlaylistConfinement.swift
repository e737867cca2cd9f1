import Glibc
import Synchronization

/// An HLS playlist on disk names further files. Where paths are confined, it must not be a way to read any other.
package enum PlaylistConfinement {
  private static let isOn = Atomic(false)

  /// It holds for the whole process.
  package static func set(isOn: Bool) { Self.isOn.store(isOn, ordering: .relaxed) }

  /// While it is on, a playlist may name only files in its own folder, or below it.
  static func allows(_ path: String, namedBy playlist: String) -> Bool {
    guard isOn.load(ordering: .relaxed) else { return true }
    guard let folder = parts(of: playlist)?.dropLast(), let file = parts(of: path) else { return false }
    return file.starts(with: folder)
  }

  /// These demuxers open the files that they name without asking, so while it is on they are refused.
  static func allows(format: String) -> Bool { !isOn.load(ordering: .relaxed) || !["dash", "imf"].contains(format) }

  private static func parts(of path: String) -> [Substring]? {
    guard let real = realpath(path, nil) else { return nil }
    defer { free(real) }
    return String(cString: real).split(separator: "/")
  }
}
