import Basics
import FoundationEssentials
import Glibc
import Interfaces
import PeerRuntime

/// The folder of uploaded files. A file gets its name only once it is whole and its checksum is right.
@ControlActor
final class Uploads {
  nonisolated static let maxChunk = 512 << 10
  private nonisolated static let maxFiles = 1024
  private nonisolated static let abandonedAfter = 600

  let folder: String
  private let turns = Turns()

  init(in stateFolder: String) { folder = stateFolder + "/uploads" }

  func put(_ chunk: ControlAPIPutFileParams, limit: Int) async throws -> ControlAPIPutFileResult {
    let path = try path(of: chunk.name)
    let digest = chunk.sha256.lowercased()
    guard digest.utf8.count == 64, digest.utf8.allSatisfy({ isxdigit(Int32($0)) != 0 }) else {
      throw DaemonError(.invalidParams, "'sha256' has to be 64 hexadecimal digits, as sha256sum prints them.")
    }
    guard chunk.data.count <= Self.maxChunk, chunk.offset >= 0, chunk.offset <= chunk.size,
      Int64(chunk.data.count) <= chunk.size - chunk.offset
    else { throw DaemonError(.invalidParams, "A chunk has at most 512 KiB, and lies within the file's 'size'.") }
    let part = folder + "/." + digest
    return try await turns.take {
      try await FileCalls.run(on: folder) { try self.append(chunk, to: part, limit: limit) }
      let total = chunk.offset + Int64(chunk.data.count)
      guard total == chunk.size else { return ControlAPIPutFileResult(received: total) }
      // With no deadline, since reading a large file back takes long on a healthy disk too.
      try await onThread(named: "upload") { try Self.finish(part, as: path, digest: digest) }
      return ControlAPIPutFileResult(received: total, path: path)
    }
  }

  func delete(_ name: String) async throws {
    let path = try path(of: name)
    guard try await FileCalls.run(on: folder, { unlink(path) == 0 }) else {
      throw DaemonError(.notFound, "There is no upload \(name.quoted). Give its name without the folder.")
    }
  }

  private nonisolated func append(_ chunk: ControlAPIPutFileParams, to part: String, limit: Int) throws(DaemonError) {
    try Files.makeFolder(folder)
    if chunk.offset == 0 { unlink(part) }
    try checkRoom(for: chunk.size - chunk.offset, limit: limit)
    let descriptor = open(part, O_WRONLY | O_APPEND | O_CLOEXEC | (chunk.offset == 0 ? O_CREAT : 0), 0o600)
    guard descriptor >= 0 || errno == ENOENT else { throw DaemonError(path: part, cannotBe: "written", errno: errno) }
    defer { if descriptor >= 0 { close(descriptor) } }
    let received = descriptor < 0 ? 0 : Int64(lseek(descriptor, 0, SEEK_END))
    guard received == chunk.offset else {
      throw DaemonError(
        .invalidParams, "\(received) bytes of this file have come. Go on at that offset, or start at 0.")
    }
    guard chunk.data.withUnsafeBytes({ writeAll($0, to: descriptor) }) else {
      defer { unlink(part) }
      throw DaemonError(path: part, cannotBe: "written", errno: errno)
    }
  }

  private nonisolated static func finish(_ part: String, as path: String, digest: String) throws(DaemonError) {
    defer { unlink(part) }
    let descriptor = open(part, O_RDONLY | O_CLOEXEC)
    guard descriptor >= 0 else { throw DaemonError(path: part, cannotBe: "read", errno: errno) }
    defer { close(descriptor) }
    guard Self.sha256(of: descriptor) == digest else {
      throw DaemonError(.invalidParams, "What came does not have that 'sha256', and was dropped. Send the file again.")
    }
    guard fsync(descriptor) == 0, rename(part, path) == 0 else {
      throw DaemonError(path: path, cannotBe: "written", errno: errno)
    }
  }

  private func path(of name: String) throws(DaemonError) -> String {
    guard (1...200).contains(name.utf8.count), name.utf8.first != 0x2E, !name.utf8.contains(0x2F),
      name == name.printable
    else {
      throw DaemonError(
        .invalidParams, "A file cannot be named \(name.quoted). Use up to 200 bytes, with no folder or leading dot.")
    }
    return folder + "/" + name
  }

  /// Also deletes the parts of uploads that were given up.
  private nonisolated func checkRoom(for bytes: Int64, limit: Int) throws(DaemonError) {
    let names = (try? FileManager.default.contentsOfDirectory(atPath: folder)) ?? []
    var used: Int64 = 0
    for name in names {
      var status = stat()
      guard stat(folder + "/" + name, &status) == 0 else { continue }
      if name.hasPrefix("."), time(nil) - status.st_mtim.tv_sec > Self.abandonedAfter {
        unlink(folder + "/" + name)
      } else {
        used += Int64(status.st_size)
      }
    }
    guard names.count <= Self.maxFiles, bytes <= Int64(limit) - used else {
      throw DaemonError(
        .limit,
        "Uploads may take \(limit) bytes in \(Self.maxFiles) files, and \(used) are used. Use deleteFile, or raise 'upload-limit'."
      )
    }
  }

  private nonisolated static func sha256(of descriptor: Int32) -> String? {
    let checksum = SHA256()
    var chunk = [UInt8](repeating: 0, count: 64 << 10)
    while case let count = read(descriptor, &chunk, chunk.count), count != 0 {
      guard count > 0 else { return nil }
      checksum.add(chunk[..<count])
    }
    return checksum.digest
  }
}
