import Basics
import CMedia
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
  private struct Stuck: DescribedError {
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
    // GLib reads the file again for each connection, on the control thread. A copy in memory cannot hang there.
    let copy: MemoryFile
    do {
      copy = try MemoryFile(InputFile(path).contents(atMost: Self.maxSize))
    } catch {
      throw .unreadableCAFile(path: path, reason: error.description)
    }
    let list: UnsafeMutablePointer<GList>?
    let database: UnsafeMutablePointer<GTlsDatabase>?
    do throws(GLibError) {
      // The database itself would take an empty file, and then trust nothing.
      list = try withGError { g_tls_certificate_list_new_from_file(copy.path, $0) }
      g_list_free_full(list, g_object_unref)
      database = try withGError { g_tls_file_database_new(copy.path, $0) }
    } catch {
      throw .unreadableCAFile(path: path, reason: error.cause)
    }
    guard let database = database.map({ GObjectRef(owning: $0) }), list != nil else {
      throw .unreadableCAFile(path: path, reason: "it holds no certificate")
    }
    g_object_set_data_full(database.pointer(), "copy", Unmanaged.passRetained(copy).toOpaque()) { copy in
      if let copy { Unmanaged<MemoryFile>.fromOpaque(copy).release() }
    }
    self.database = database
  }
}
