import Basics
import CMedia
import Glibc
import PeerRuntime

/// A server's certificate chain and its key.
package struct TLSIdentity: @unchecked Sendable {  // A GTlsCertificate never changes.
  let certificate: GObjectRef

  /// Blocks while it reads the two PEM files.
  package init(certificate: String, key: String) throws(NetworkError) {
    do {
      self.certificate = GObjectRef(owning: try withGError { g_tls_certificate_new_from_files(certificate, key, $0) }!)
    } catch {
      throw .unusableCertificate(reason: error.description)
    }
  }

  package static func read(certificate: String, key: String) async throws -> TLSIdentity {
    try await FileCalls.run(on: certificate == key ? key : "\(certificate) or \(key)") {
      try TLSIdentity(certificate: certificate, key: key)
    }
  }
}

/// The certificates that a client trusts in place of the system's.
package struct CAFile: @unchecked Sendable {  // GLib makes a GTlsDatabase safe for all threads.
  /// Unlike `NetworkError.unreadableCAFile`, this is worth another try.
  private struct Stuck: Error, CustomStringConvertible {
    let path: String

    var description: String { "\(path.quoted) has not answered for \(maxWait.spoken). Check its disk or mount." }
  }

  private static let maxSize = 16 << 20
  /// Less than a connection gets, so that the error blames the file and not the server.
  private static let maxWait = Duration.seconds(3)

  package let database: GObjectRef

  /// Nil unless `trust` names a file.
  package static func read(for trust: TLSTrust) async throws -> CAFile? {
    guard case .caFile(let path) = trust else { return nil }
    let file = try await within(maxWait) { try await FileCalls.run(on: path) { try CAFile(path) } }
    guard let file else { throw Stuck(path: path) }
    return file
  }

  /// Blocks while it reads the file.
  private init(_ path: String) throws(NetworkError) {
    let copy: MemoryFile?
    do {
      copy = MemoryFile(try InputFile(path).contents(atMost: Self.maxSize))
    } catch {
      throw .unreadableCAFile(path: path, reason: error.description)
    }
    // GLib reads the file again for each connection, on the control thread. A copy in memory cannot hang there.
    let absolute = copy?.path ?? absolutePath(path)
    let list: UnsafeMutablePointer<GList>?
    let database: UnsafeMutablePointer<GTlsDatabase>?
    do throws(GLibError) {
      // The database itself would take an empty file, and then trust nothing.
      list = try withGError { g_tls_certificate_list_new_from_file(absolute, $0) }
      g_list_free_full(list, g_object_unref)
      database = try withGError { g_tls_file_database_new(absolute, $0) }
    } catch {
      throw .unreadableCAFile(path: path, reason: error.cause)
    }
    guard let database = database.map({ GObjectRef(owning: $0) }), list != nil else {
      throw .unreadableCAFile(path: path, reason: "it holds no certificate")
    }
    g_object_set_data_full(database.pointer(), "copy", copy.map { Unmanaged.passRetained($0).toOpaque() }) { copy in
      if let copy { Unmanaged<MemoryFile>.fromOpaque(copy).release() }
    }
    self.database = database
  }
}

/// Bytes in shared memory, under a path that only this process has.
private final class MemoryFile {
  private let descriptor: Int32

  /// Nil on a system without /dev/shm or /proc.
  init?(_ bytes: [UInt8]) {
    let name = "/peerd-" + randomToken(length: 16)
    descriptor = shm_open(name, O_RDWR | O_CREAT | O_EXCL, 0o600)
    guard descriptor >= 0 else { return nil }
    shm_unlink(name)
    guard bytes.withUnsafeBytes({ writeAll($0, to: descriptor) }), access(path, R_OK) == 0 else { return nil }
  }

  deinit { if descriptor >= 0 { close(descriptor) } }

  var path: String { "/proc/self/fd/\(descriptor)" }
}
