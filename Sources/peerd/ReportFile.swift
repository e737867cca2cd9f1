import Basics
import FoundationEssentials
import Glibc
import PeerJobs

/// Opened before the test, so that a wrong path does not cost a run.
struct ReportFile {
  struct Unwritable: Error, CustomStringConvertible {
    let path: String
    let code = errno

    var description: String { "\(path.quoted) cannot be written (\(systemMessage(code))). Name another file." }
  }

  static let junit = Setting("junit", "PATH", "Write the checks to this file, as JUnit XML")

  private let path: String
  private let descriptor: Int32

  init(_ path: String) throws {
    if let slash = path.lastIndex(of: "/") {
      try? FileManager.default.createDirectory(atPath: String(path[...slash]), withIntermediateDirectories: true)
    }
    self.path = path
    descriptor = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0o666)
    guard descriptor >= 0 else { throw Unwritable(path: path) }
  }

  func write(_ text: String) throws {
    guard writeAll(text, to: descriptor), close(descriptor) == 0 else { throw Unwritable(path: path) }
  }
}
