import Basics
import FoundationEssentials
import Glibc

/// Names and creates the files of a folder of recordings, and never opens one that is already there.
package struct RecordingFolder: Sendable {
  private static let maxStem = 100

  package let path: String

  /// Creates the folder if need be, and checks that it can be written.
  package init(creating path: String) throws(RecordingError) {
    self.path = path
    var prefix = path.hasPrefix("/") ? "/" : ""
    for part in path.split(separator: "/") {
      prefix += part + "/"
      guard mkdir(prefix, 0o777) == 0 || errno == EEXIST else { throw .cannotWrite(path: path, errno: errno) }
    }
    guard access(prefix, W_OK | X_OK) == 0 else { throw .cannotWrite(path: path, errno: errno) }
  }

  package func path(of name: String) -> String { path + (path.hasSuffix("/") ? "" : "/") + name }

  /// A participant's name as part of a file's: letters, digits and a few marks, and never hidden or like an option.
  package static func stem(for user: String) -> String {
    var stem = ""
    for scalar in user.unicodeScalars where stem.utf8.count < maxStem {
      let isPlain =
        scalar.properties.isAlphabetic || ("0"..."9").contains(scalar)
        || (!stem.isEmpty && "-.@".unicodeScalars.contains(scalar))
      stem.unicodeScalars.append(isPlain ? scalar : "_")
    }
    return stem.isEmpty ? "_" : stem
  }

  /// Creates a new file, and reserves its manifest's name until `releaseName`.
  ///
  /// The reservation is a hidden file, so that whoever reads the folder never meets an empty manifest.
  func createRecording(stem base: String, extension ending: String) throws(RecordingError) -> (
    name: String, descriptor: Int32
  ) {
    for attempt in 1... {
      let name = base + (attempt == 1 ? "" : "-\(attempt)") + ".\(ending)"
      guard let reservation = try create(Self.reservationName(for: name)) else { continue }
      close(reservation)
      do {
        let hasManifest = faccessat(AT_FDCWD, path(of: Self.manifestName(for: name)), F_OK, AT_SYMLINK_NOFOLLOW) == 0
        if !hasManifest, let descriptor = try create(name) { return (name, descriptor) }
      } catch {
        releaseName(of: name)
        throw error
      }
      releaseName(of: name)
    }
    throw .cannotWrite(path: path, errno: EEXIST)
  }

  func releaseName(of recording: String) { unlink(path(of: Self.reservationName(for: recording))) }

  /// Writes a new version of one of this recording's own files beside it, and then puts it in place in one step.
  func replace<Result>(_ name: String, with write: (_ descriptor: Int32) throws(RecordingError) -> Result)
    throws(RecordingError) -> Result
  {
    let draft = ".peerd-\(randomToken(length: 12))"
    guard let descriptor = try create(draft) else { throw .cannotWrite(path: path(of: draft), errno: EEXIST) }
    defer { unlink(path(of: draft)) }
    let result = try write(descriptor)
    guard rename(path(of: draft), path(of: name)) == 0 else { throw .cannotWrite(path: path(of: name), errno: errno) }
    return result
  }

  func save(_ manifest: Manifest) throws(RecordingError) {
    let name = Self.manifestName(for: manifest.file)
    try replace(name) { descriptor throws(RecordingError) in
      defer { close(descriptor) }
      guard writeAll("\(manifest.json)\n", to: descriptor) else {
        throw .cannotWrite(path: path(of: name), errno: errno)
      }
    }
  }

  /// Removes a recording that failed, with its manifest, unless the file holds more than `headerSize` bytes.
  func removeIfEmpty(_ name: String, headerSize: Int = .max) {
    var status = stat()
    guard lstat(path(of: name), &status) == 0, Int(status.st_size) <= headerSize else { return }
    unlink(path(of: name))
    unlink(path(of: Self.manifestName(for: name)))
  }

  /// Waits until a file is on the disk, and returns its size.
  func sync(_ name: String) -> Int {
    let descriptor = open(path(of: name), O_RDONLY | O_CLOEXEC)
    guard descriptor >= 0 else { return 0 }
    defer { close(descriptor) }
    fdatasync(descriptor)
    return Int(lseek(descriptor, 0, SEEK_END))
  }

  static func manifestName(for file: String) -> String {
    file[..<(file.lastIndex(of: ".") ?? file.endIndex)] + Manifest.suffix
  }

  var names: [String] { (try? FileManager.default.contentsOfDirectory(atPath: path)) ?? [] }

  private static func reservationName(for file: String) -> String { "." + manifestName(for: file) + ".new" }

  /// Nil if the name is taken. The file stays locked while it is open, which keeps any peerd from deleting it.
  private func create(_ name: String) throws(RecordingError) -> Int32? {
    let descriptor = open(path(of: name), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0o666)
    guard descriptor >= 0 || errno == EEXIST else { throw .cannotWrite(path: path(of: name), errno: errno) }
    guard descriptor >= 0 else { return nil }
    flock(descriptor, LOCK_EX | LOCK_NB)
    return descriptor
  }
}
