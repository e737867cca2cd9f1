import Basics
import Glibc

/// These block, so they are for `FileCalls` or a thread of their own.
enum Files {
  static func folder(of path: String) -> String {
    path.lastIndex(of: "/").map { $0 == path.startIndex ? "/" : String(path[..<$0]) } ?? "."
  }

  static func read(_ path: String, limit: Int) throws(DaemonError) -> [UInt8] {
    do { return try InputFile(path).contents(atMost: limit) } catch {
      if case .system(let code) = error { throw DaemonError(path: path, cannotBe: "read", errno: code) }
      throw DaemonError(.limit, "\(path.quoted) cannot be read (\(error)). Check that it is the right file.")
    }
  }

  /// The folders that it makes are closed to other users.
  static func makeFolder(_ path: String) throws(DaemonError) {
    guard access(path, F_OK) != 0 else { return }
    if folder(of: path) != path { try makeFolder(folder(of: path)) }
    guard mkdir(path, 0o700) == 0 || errno == EEXIST else {
      throw DaemonError(path: path, cannotBe: "made", errno: errno)
    }
  }

  /// After a crash or a power cut, the file is the old one or the new one. Only its owner can read it.
  static func replace(_ path: String, with text: String) throws(DaemonError) {
    let draft = path + ".new"
    unlink(draft)
    let descriptor = open(draft, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0o600)
    defer { if descriptor >= 0 { close(descriptor) } }
    guard descriptor >= 0, writeAll(text, to: descriptor), fsync(descriptor) == 0, rename(draft, path) == 0 else {
      defer { unlink(draft) }
      throw DaemonError(path: path, cannotBe: "written", errno: errno)
    }
    let parent = open(folder(of: path), O_RDONLY | O_CLOEXEC)
    fsync(parent)
    close(parent)
  }

  /// Holds a lock until the process ends. False if another process has it.
  static func lock(_ path: String) throws(DaemonError) -> Bool {
    try makeFolder(folder(of: path))
    let descriptor = open(path, O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0o600)
    guard descriptor >= 0 else { throw DaemonError(path: path, cannotBe: "written", errno: errno) }
    return flock(descriptor, LOCK_EX | LOCK_NB) == 0
  }
}
