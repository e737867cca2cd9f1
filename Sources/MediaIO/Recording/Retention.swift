import Basics
import FoundationEssentials
import Glibc

/// Deletes a room's oldest recordings. A file counts only if peerd's manifest names it, and it has not been changed.
package struct Retention: Sendable {
  private struct Recording {
    var name: String
    var bytes: Int
    var modified: Int
  }

  /// A file from before this was written on a clock that had not been set, so its age is unknown.
  private static let earliestTrustedTime = 1_577_836_800
  private static let maxManifest = 1 << 20

  private let folder: RecordingFolder
  private let room: String
  private let maxAge: Duration?
  private let maxTotal: Int?

  package init(folder: RecordingFolder, room: String, maxAge: Duration?, maxTotal: Int?) {
    self.folder = folder
    self.room = room
    self.maxAge = maxAge
    self.maxTotal = maxTotal
  }

  /// Returns the names of the files that it deleted. One that is being written counts towards the total, and stays.
  package func sweep(wallTime: Duration = wallClockTime()) -> [String] {
    let recordings = folder.names.compactMap(recording).sorted { ($0.modified, $0.name) < ($1.modified, $1.name) }
    var total = recordings.reduce(0) { $0 + $1.bytes }
    return recordings.compactMap { recording in
      let isOld =
        recording.modified > Self.earliestTrustedTime
        && maxAge.map { wallTime - .seconds(recording.modified) > $0 } == true
      guard isOld || total > maxTotal ?? .max, delete(recording.name) else { return nil }
      total -= recording.bytes
      return recording.name
    }
  }

  private func recording(named name: String) -> Recording? {
    let manifestPath = folder.path(of: RecordingFolder.manifestName(for: name))
    guard !name.hasSuffix(Manifest.suffix), let file = Self.plainFile(at: folder.path(of: name)),
      let manifestSize = Self.plainFile(at: manifestPath)?.st_size, manifestSize <= Self.maxManifest,
      let manifest = try? JSONValue(parsing: String(contentsOfFile: manifestPath, encoding: .utf8)),
      manifest["recorder"]?.string == Manifest.maker, manifest["file"]?.string == name,
      manifest["room"]?.string == room,
      manifest["bytes"]?.integer ?? Int(file.st_size) == Int(file.st_size)
    else { return nil }
    return Recording(name: name, bytes: Int(file.st_size + manifestSize), modified: Int(file.st_mtim.tv_sec))
  }

  private static func plainFile(at path: String) -> stat? {
    var status = stat()
    return lstat(path, &status) == 0 && status.st_mode & S_IFMT == S_IFREG ? status : nil
  }

  private func delete(_ name: String) -> Bool {
    let descriptor = open(folder.path(of: name), O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK)
    guard descriptor >= 0 else { return false }
    defer { close(descriptor) }
    guard flock(descriptor, LOCK_EX | LOCK_NB) == 0, unlink(folder.path(of: name)) == 0 else { return false }
    unlink(folder.path(of: RecordingFolder.manifestName(for: name)))
    return true
  }
}
