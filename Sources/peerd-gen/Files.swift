import Basics
import FoundationEssentials
import Glibc
import IDL

enum Files {
  private static let largestDescription = 4 << 20

  static func open(_ path: String) throws(Failure) -> (identity: String, bytes: [UInt8]) {
    guard !path.utf8.contains(0) else { throw Failure("its name has a zero byte") }
    // Without O_NONBLOCK, opening a named pipe would wait for a writer.
    let descriptor = Glibc.open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC)
    guard descriptor >= 0 else { throw Failure(systemMessage(errno)) }
    defer { close(descriptor) }
    var status = stat()
    guard fstat(descriptor, &status) == 0, status.st_mode & S_IFMT == S_IFREG else {
      throw Failure("it is not an ordinary file")
    }
    var (bytes, chunk) = ([UInt8](), [UInt8](repeating: 0, count: 64 << 10))
    while case let count = read(descriptor, &chunk, chunk.count), count != 0 {
      guard count > 0 else { throw Failure(systemMessage(errno)) }
      bytes += chunk[..<count]
      guard bytes.count <= largestDescription else { throw Failure("it is larger than 4 MiB") }
    }
    return ("\(status.st_dev):\(status.st_ino)", bytes)
  }

  /// Refuses to replace a file that a person wrote.
  static func checkReplaceable(_ path: String) throws(Failure) {
    guard access(path, F_OK) == 0 else { return }
    let text = (try? Data(contentsOf: URL(filePath: path))).map { String(decoding: $0.prefix(64 << 10), as: UTF8.self) }
    guard text?.isEmpty == true || text.map(Generator.wrote) == true else {
      throw Failure("\(path.quoted) was not written by peerd-gen. Move it, or choose another folder.")
    }
  }

  /// A file that would not change is left alone, so that builds stay incremental.
  static func write(_ text: String, to path: String) throws(Failure) {
    let (url, data) = (URL(filePath: path), Data(text.utf8))
    guard (try? Data(contentsOf: url)) != data else { return }
    do {
      try FileManager.default.createDirectory(at: url.deletingLastPathComponent(), withIntermediateDirectories: true)
      try data.write(to: url, options: .atomic)
    } catch {
      let reason = ((error as? CocoaError)?.underlying as? POSIXError).map { systemMessage($0.code.rawValue) }
      throw Failure("\(path.quoted) cannot be written (\(reason ?? "\(error)")). Choose another folder.")
    }
  }
}
