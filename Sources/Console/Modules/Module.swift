import Basics
import FoundationEssentials
import IDL

/// A scenario of several calls: one that ships, or a file of console lines.
struct Module {
  static let fileExtension = ".rpc"

  let name: String
  var summary: String
  var inputs: [Field] = []
  /// Its inputs are in the console's variables.
  var body: (Console) throws -> Void

  var shape: Shape { Shape(fields: inputs) }

  /// A file that cannot be read is listed with its fault.
  static func all() -> [Module] {
    let folder = Memory.modulesFolder
    let files = folder.flatMap { try? FileManager.default.contentsOfDirectory(atPath: $0) } ?? []
    return shipped
      + files.filter { $0.hasSuffix(fileExtension) }.sorted().map { file in
        do { return try Module(path: "\(folder ?? "")/\(file)") } catch {
          return Module(name: stem(of: file), summary: "Broken. \(error)") { _ in throw error }
        }
      }
  }

  static func named(_ name: String) throws(ConsoleError) -> Module {
    if let module = shipped.first(where: { $0.name == name.lowercased() }) { return module }
    if let path = [path(for: name), name].compactMap({ $0 }).first(where: LocalFile.exists) {
      return try Module(path: path)
    }
    let fix = hint(for: name, among: all().map(\.name), otherwise: "Give a file, or a name that ':modules' lists.")
    throw ConsoleError("There is no module \(name.quoted). \(fix)")
  }

  /// A bare name is in the user's folder of modules.
  static func path(for name: String) -> String? {
    name.contains { "/.".contains($0) }
      ? LocalFile.absolute(name) : Memory.modulesFolder.map { "\($0)/\(name)\(fileExtension)" }
  }

  private static func stem(of path: String) -> String {
    let file = path.split(separator: "/").last ?? ""
    return String(file.dropLast(file.hasSuffix(fileExtension) ? fileExtension.count : 0))
  }
}

extension Module {
  /// The first comment is the description. A mistyped command is found before anything is sent.
  fileprivate init(path: String) throws(ConsoleError) {
    let lines = try LocalFile.lines(of: path)
    func placed(_ error: any Error, at index: Int) -> ConsoleError {
      ConsoleError("\(path.printable):\(index + 1): \(error)")
    }
    var inputs = [Field]()
    var steps = [(index: Int, words: [Word])]()
    for (index, line) in lines.enumerated() where !line.isEmpty && !line.hasPrefix("#") {
      let words = Word.split(line)
      do {
        if line.hasPrefix(":") { _ = try ConsoleCommand.matching(words) }
        if words.first?.value == ":input" {
          inputs.append(try Field(declaredBy: words))
        } else {
          steps.append((index, words))
        }
      } catch {
        throw placed(error, at: index)
      }
    }
    guard !steps.isEmpty else { throw ConsoleError("\(path.quoted) has no steps. Write one call on each line.") }
    let summary = lines.first { $0.hasPrefix("#") && !$0.hasPrefix("#!") }?.dropFirst().trimmed
    self.init(name: Self.stem(of: path), summary: summary ?? "", inputs: inputs) { console in
      for (index, words) in steps {
        if words.first.flatMap({ ConsoleCommand.named($0.value) })?.name == ":quit" { return }
        do { try console.execute(words) } catch let error where !(error is Stop) { throw placed(error, at: index) }
      }
    }
  }
}

extension Field {
  fileprivate init(declaredBy words: [Word]) throws {
    let known = ["type", "default", "help"].map { Field(name: $0, type: .scalar(.string)) }
    let shape = Shape(fields: known + [Field(name: "required", type: .scalar(.bool))])
    let given = try Arguments(Array(words.dropFirst(2)), as: shape, variables: Variables()).json
    if let fault = shape.faults(in: given).first { throw ConsoleError("\(fault). See 'help :input'.") }
    let types = ["string", "int32", "int64", "double", "bool", "raw"]
    let typeName = given["type"]?.string ?? "string"
    guard types.contains(typeName), let scalar = ValueType.Scalar(rawValue: typeName) else {
      throw ConsoleError("An input cannot be of type \(typeName.quoted). Use one of: \(types.joined(separator: ", ")).")
    }
    try Variables.check(name: words[1].description)
    self.init(
      name: words[1].description, type: .scalar(scalar), isRequired: given["required"] == true,
      defaultValue: given["default"]?.string.map {
        Shape(.scalar(scalar), in: Catalog()).value(of: $0, isQuoted: false)
      },
      description: given["help"]?.string)
  }
}
