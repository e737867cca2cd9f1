import Basics
import FoundationEssentials
import Glibc

enum Files {
  static func environment(_ name: String) -> String? {
    getenv(name).map { String(cString: $0) }.flatMap { $0.isEmpty ? nil : $0 }
  }

  static func folder(of path: String) -> String {
    path.lastIndex(of: "/").map { $0 == path.startIndex ? "/" : String(path[..<$0]) } ?? "."
  }

  static func absolute(_ path: String, from folder: String? = nil) -> String {
    if path.hasPrefix("/") { return path }
    let base = folder.map { absolute($0) } ?? FileManager.default.currentDirectoryPath
    return path == "." ? base : (base == "/" ? "" : base) + "/" + path.trimmingPrefix("./")
  }

  static func read(_ path: String, limit: Int) throws(DaemonError) -> [UInt8] {
    // Without O_NONBLOCK, opening a named pipe would wait for a writer.
    let descriptor = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC)
    guard descriptor >= 0 else { throw DaemonError(path: path, cannotBe: "read", errno: errno) }
    defer { close(descriptor) }
    var bytes: [UInt8] = []
    let isWhole = forEachChunk(of: descriptor) { chunk in
      bytes += chunk
      return bytes.count <= limit
    }
    guard bytes.count <= limit else {
      throw DaemonError(.limit, "\(path.quoted) is larger than \(limit >> 10) KiB. Check that it is the right file.")
    }
    guard isWhole else { throw DaemonError(path: path, cannotBe: "read", errno: errno) }
    return bytes
  }

  /// False if reading fails, or `take` declines more.
  static func forEachChunk(of descriptor: Int32, _ take: (ArraySlice<UInt8>) -> Bool) -> Bool {
    var chunk = [UInt8](repeating: 0, count: 64 << 10)
    while case let count = Glibc.read(descriptor, &chunk, chunk.count), count != 0 {
      guard count > 0, take(chunk[..<count]) else { return false }
    }
    return true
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
