import Basics

/// Gives the bytes at a path, and a name that is the same by every path to that file. Its error gives the reason.
package typealias OpenDescription = (_ path: String) throws -> (identity: String, bytes: [UInt8])

/// One file of a description, parsed as JSON and not yet understood.
struct Document {
  let path: String
  let root: Node
  let entries: [Node]
  /// Indices into `Documents.all`: the files that this one names, and every file that it reaches.
  var imports: [Int] = []
  var reach: Set<Int> = []

  var fileName: String { String(path.split(separator: "/").last ?? "") }
  var name: String { String(fileName.split(separator: ".").first ?? "Interface") }
}

/// Follows imports, and reads each file once.
struct Documents {
  private static let deepestImport = 64
  private static let maxFiles = 1024

  /// Each after those that it imports.
  private(set) var all: [Document] = []
  private var indices: [String: Int] = [:]
  private var chain: [(identity: String, path: String)] = []

  @discardableResult
  mutating func load(_ path: String, namedAt reference: Node? = nil, open: OpenDescription) throws(IDLError) -> Int {
    func failure(_ message: String) -> IDLError { reference?.error(message) ?? IDLError(path: path, message: message) }
    let file: (identity: String, bytes: [UInt8])
    do { file = try open(path) } catch {
      let fix = reference == nil ? "Check the path." : "Give its path from the folder of the file that imports it."
      throw failure("\(path.quoted) cannot be read (\(error)). \(fix)")
    }
    if let index = indices[file.identity] { return index }
    if let start = chain.firstIndex(where: { $0.identity == file.identity }) {
      let loop = (chain[start...] + [chain[start]]).map(\.path.printable).joined(separator: " imports ")
      throw failure("The imports form a loop: \(loop). Move the types that these files share into a file of their own.")
    }
    guard chain.count < Self.deepestImport, all.count < Self.maxFiles else {
      throw failure("Imports may go \(Self.deepestImport) deep, to \(Self.maxFiles) files. Merge some of the files.")
    }

    var document = try Self.parse(file.bytes, path: path)
    chain.append((file.identity, path))
    for reference in document.entries.compactMap({ $0["import"] }) {
      let target = String(try reference.text(like: "Types.json").map { $0 == "\\" ? "/" : $0 })
      let folder = target.hasPrefix("/") ? "" : String(path.dropLast(document.fileName.count))
      let index = try load(folder + target, namedAt: reference, open: open)
      if !document.imports.contains(index) { document.imports.append(index) }
      document.reach.formUnion(all[index].reach)
    }
    chain.removeLast()
    if let twin = all.first(where: { $0.name.upperCamel.lowercased() == document.name.upperCamel.lowercased() }) {
      throw (reference ?? document.root).error(
        "\(path.quoted) and \(twin.path.quoted) would be generated under one name. Rename one of them.")
    }
    document.reach.insert(all.count)
    indices[file.identity] = all.count
    all.append(document)
    return all.count - 1
  }

  private static func parse(_ bytes: [UInt8], path: String) throws(IDLError) -> Document {
    let root = try Node(document: bytes, path: path)
    guard let list = root["iface"] else {
      if let format = DescriptionFormat(of: root.json).name {
        throw root.error("The file is \(format), and not peerd's IDL. Give one that has an \"iface\" list.")
      }
      throw root.error("The file has no \"iface\" list. Write it as {\"iface\": [ … ]}.")
    }
    guard list.json.array != nil else { throw list.mismatch("a list of imports, types and methods, in [ ]") }
    if let stray = list.items.first(where: { $0.json.object == nil }) {
      throw stray.mismatch("an import, a type or a method, in { }")
    }
    return Document(path: path, root: root, entries: list.items)
  }
}
