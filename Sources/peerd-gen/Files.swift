import Basics
import FoundationEssentials
import Glibc
import IDL

enum Files {
  private static let maxDescription = 4 << 20

  static func open(_ path: String) throws(Failure) -> (identity: String, bytes: [UInt8]) {
    do throws(InputFile.Failure) {
      let file = try InputFile(path)
      if file.size != nil { return (file.identity, try file.contents(atMost: maxDescription)) }
    } catch {
      throw Failure("\(error)")
    }
    throw Failure("it is not an ordinary file")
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
    let url = URL(filePath: path)
    let data = Data(text.utf8)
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
