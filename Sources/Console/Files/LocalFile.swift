import Basics
import FoundationEssentials
import Glibc

/// An ordinary file, open for reading.
final class LocalFile {
  private static let maxTextSize = 4 << 20

  let path: String
  let size: Int
  private let file: InputFile

  init(_ typed: String) throws(ConsoleError) {
    path = Self.expanded(typed)
    do { file = try InputFile(path) } catch { throw ConsoleError("\(error)") }
    guard let size = file.size else { throw ConsoleError("it is a folder or a device") }
    self.size = size
  }

  var identity: String { file.identity }
  var name: String { String(path.split(separator: "/").last ?? "") }

  func bytes(in range: Range<Int>) throws(ConsoleError) -> [UInt8] {
    var bytes = [UInt8](repeating: 0, count: range.count)
    guard pread(file.descriptor, &bytes, range.count, range.lowerBound) == range.count else {
      throw ConsoleError("\(path.quoted) changed or failed while it was read. Try again when it is complete.")
    }
    return bytes
  }

  func contents(atMost limit: Int) throws(ConsoleError) -> [UInt8] {
    do { return try file.contents(atMost: limit) } catch { throw ConsoleError("\(error)") }
  }

  /// Gives a bare reason the file's name and a fix.
  static func reading<Value>(_ path: String, _ body: (LocalFile) throws -> Value) throws(ConsoleError) -> Value {
    do { return try body(LocalFile(path)) } catch {
      throw ConsoleError("\(path.quoted) cannot be read (\(error)). Check the path.")
    }
  }

  static func text(of path: String) throws(ConsoleError) -> String {
    let bytes = try reading(path) { try $0.contents(atMost: maxTextSize) }
    do { return try decodeText(bytes) } catch {
      throw ConsoleError("\(path.quoted) cannot be read (\(error)). Save it as UTF-8.")
    }
  }

  /// With any line ends.
  static func lines(of path: String) throws(ConsoleError) -> [String] {
    try text(of: path).split(omittingEmptySubsequences: false) { $0 == "\n" || $0 == "\r" || $0 == "\r\n" }.map(
      \.trimmed)
  }

  /// Only its owner can read it.
  static func write(_ lines: [String], to path: String, flags: Int32) throws(ConsoleError) {
    let folder = URL(filePath: path).deletingLastPathComponent()
    try? FileManager.default.createDirectory(at: folder, withIntermediateDirectories: true)
    let descriptor = open(path, O_WRONLY | O_CREAT | O_NONBLOCK | O_CLOEXEC | flags, 0o600)
    defer { if descriptor >= 0 { close(descriptor) } }
    guard descriptor >= 0, writeAll(lines.map { $0 + "\n" }.joined(), to: descriptor) else {
      throw ConsoleError("\(path.quoted) cannot be written (\(systemMessage(errno))). Choose another name or folder.")
    }
  }

  /// The paths that go on from what was typed. A folder ends in a slash.
  static func paths(startingWith typed: String) -> [String] {
    let folder = typed.lastIndex(of: "/").map { String(typed[...$0]) } ?? ""
    let start = typed.dropFirst(folder.count)
    let names = (try? FileManager.default.contentsOfDirectory(atPath: absolute(folder))) ?? []
    return names.filter { $0.hasPrefix(start) && (start.hasPrefix(".") || !$0.hasPrefix(".")) }.map {
      folder + $0 + (exists(folder + $0 + "/.") ? "/" : "")
    }
  }

  static func exists(_ path: String) -> Bool { access(expanded(path), F_OK) == 0 }

  static func absolute(_ typed: String) -> String { absolutePath(expanded(typed)) }

  private static func expanded(_ path: String) -> String {
    if path.hasPrefix("~/"), let home = environment("HOME") { home + path.dropFirst() } else { path }
  }
}
