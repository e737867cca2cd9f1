import Basics
import Glibc
import IDL

@main
enum Main {
  static func main() {
    let arguments = Array(CommandLine.arguments.dropFirst())
    if arguments.prefix(while: { $0 != "--" }).contains(where: ["-h", "--help"].contains) {
      _ = writeAll(Options.help, to: STDOUT_FILENO)
      return
    }
    let options: Options
    do { options = try Options(arguments) } catch { fail("peerd-gen: \(error)", status: 2) }
    do {
      try generate(options)
    } catch {
      fail(error is IDLError ? "\(error)" : "peerd-gen: \(error)", status: 1)
    }
  }

  private static func generate(_ options: Options) throws {
    let catalog = try Catalog(reading: options.paths, open: Files.open)
    for warning in catalog.warnings { writeAll("\(warning)\n", to: STDERR_FILENO) }
    let generator = Generator(catalog, prefix: options.prefix, category: options.category, access: options.access)
    var swiftFiles = generator.swiftFiles
    if let name = options.embedding {
      let file = generator.embeddingFile(named: name)
      guard !swiftFiles.contains(where: { $0.name == file.name }), catalog.types[name] == nil else {
        throw Failure("\(name.quoted) is the name of a description or a type already. Give --embed another.")
      }
      swiftFiles.append(file)
    }
    var files = swiftFiles.map { (path: options.output + "/" + $0.name, text: $0.text) }
    if let folder = options.reference { files += generator.referenceFiles.map { (folder + "/" + $0.name, $0.text) } }
    if let folder = options.openRPC {
      guard case let documents = generator.openRPCFiles, !documents.isEmpty else {
        throw Failure(
          "The descriptions have no JSON-RPC methods, which is all that OpenRPC holds. Leave --openrpc out.")
      }
      files += documents.map { (folder + "/" + $0.name, $0.text) }
    }
    for file in files { try Files.checkReplaceable(file.path) }
    for file in files {
      try Files.write(file.text, to: file.path)
      writeAll(file.path.printable + "\n", to: STDOUT_FILENO)
    }
  }

  private static func fail(_ message: String, status: Int32) -> Never {
    writeAll(message.printable + "\n", to: STDERR_FILENO)
    exit(status)
  }
}
