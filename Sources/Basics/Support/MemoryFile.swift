import Glibc

/// Bytes in memory that have a path, for a library that reads only files. Such a file cannot hang or grow.
package final class MemoryFile {
  private typealias Create = @convention(c) (_ name: UnsafePointer<CChar>, _ flags: UInt32) -> Int32

  /// Swift's Glibc module declares neither `memfd_create` nor its flag `MFD_CLOEXEC`.
  private static let create = unsafeBitCast(dlsym(nil, "memfd_create"), to: Create.self)
  private static let closeOnExec: UInt32 = 1

  private let descriptor: Int32

  package init(_ bytes: [UInt8]) throws(InputFile.Failure) {
    let created = Self.create("peerd", Self.closeOnExec)
    guard created >= 0 else { throw .system(errno) }
    descriptor = created
    guard bytes.withUnsafeBytes({ writeAll($0, to: created) }) else { throw .system(errno) }
    guard access(path, R_OK) == 0 else { throw .noProcFileSystem }
  }

  deinit { close(descriptor) }

  package var path: String { "/proc/self/fd/\(descriptor)" }
}
