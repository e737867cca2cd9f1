import Basics

extension Catalog {
  package init(reading paths: [String], open: OpenDescription) throws(IDLError) {
    var documents = Documents()
    for path in paths { try documents.load(path, open: open) }
    var reader = CatalogReader(documents: documents.all)
    self = try reader.read()
  }
}

/// Turns documents into a catalog: first the names that they declare, so that order never matters, then the entries.
struct CatalogReader {
  static let verbs = ["get", "head", "post", "put", "delete", "patch", "options", "trace"]
  private static let kinds = ["import", "struct", "enum", "procedure", "rpc", "notification"] + verbs
  private static let maxTypes = 4096
  private static let maxWarnings = 100

  let documents: [Document]
  var catalog = Catalog()
  /// The interface that is being read. Its document has the index `catalog.interfaces.count`.
  var interface = Interface(name: "", fileName: "")
  var declared: [String: (document: Int, node: Node)] = [:]
  /// What can be checked only when every type is known.
  var bases: [(name: String, node: Node)] = []
  var defaults: [(type: ValueType, node: Node)] = []
  var queries: [(type: ValueType, node: Node)] = []

  init(documents: [Document]) { self.documents = documents }

  mutating func read() throws(IDLError) -> Catalog {
    try collectNames()
    for document in documents {
      interface = Interface(name: document.name, fileName: document.fileName, description: try document.root.prose())
      interface.imports = document.imports.map { documents[$0].name }
      try ignoreKeys(of: document.root, outside: ["iface", "description", "opening", "common", "choices"])
      for entry in document.entries { try read(entry) }
      try readHints(of: document)
      interface.opening = try readOpening(of: document)
      interface.text = document.root.fileText
      catalog.interfaces.append(interface)
    }
    try inheritFields()
    try checkReferences()
    return catalog
  }

  mutating func add(_ type: TypeDeclaration, at node: Node) throws(IDLError) {
    guard catalog.types.count < Self.maxTypes else {
      throw node.error("There are more than \(Self.maxTypes) types. Split them between modules.")
    }
    catalog.types[type.name] = type
    interface.typeNames.append(type.name)
  }

  /// ifacegen passes over keys that it does not know, and people use them for comments.
  mutating func ignoreKeys(of node: Node, outside known: [String]) throws(IDLError) {
    for (name, key, _) in node.members where !known.contains(name) {
      try refuseMisspelling(name, of: known, at: key)
      warn(at: key, "\(name.quoted) is ignored. " + suggestion(for: name, among: known, otherwise: "Remove it."))
    }
  }

  func refuseMisspelling(_ name: String, of known: [String], at key: Node) throws(IDLError) {
    let letters = name.upperCamel.lowercased()
    guard let meant = known.first(where: { $0.upperCamel.lowercased() == letters }) else { return }
    throw key.error("\(name.quoted) is not a key, since keys are spelled exactly. Write \(meant.quoted).")
  }

  mutating func warn(at node: Node, _ message: String) {
    guard catalog.warnings.count < Self.maxWarnings else { return }
    var warning = node.error(message)
    warning.isWarning = true
    catalog.warnings.append(warning)
  }

  private mutating func collectNames() throws(IDLError) {
    for (index, document) in documents.enumerated() {
      for node in document.entries.compactMap({ $0["struct"] ?? $0["enum"] }) {
        let name = try node.text(like: "User")
        if let first = declared[name]?.node {
          throw node.error("\(name.quoted) is declared at \(first.error("").location) already. Rename one of them.")
        }
        guard ValueType.Scalar(rawValue: name)?.yieldsToDeclarations != false else {
          throw node.error("\(name.quoted) is a built-in type. Choose another name.")
        }
        declared[name] = (index, node)
      }
    }
  }

  private mutating func read(_ entry: Node) throws(IDLError) {
    // A custom section may have a name, such as "options", that is a kind when its value is text.
    let candidates = entry.members.filter { Self.kinds.contains($0.name) }
    let named = candidates.filter { $0.value.json.string != nil }
    if named.count > 1 {
      throw named[1].key.error(
        "One entry cannot be both \(named[0].name.quoted) and \(named[1].name.quoted). Give each its own { }.")
    }
    guard let (kind, _, node) = named.first ?? candidates.first else { return try readUnknown(entry) }
    let name = try node.text(like: "name")
    switch kind {
    case "import": try ignoreKeys(of: entry, outside: ["import", "description"])
    case "struct": try readStruct(entry, named: name)
    case "enum": try readEnum(entry, named: name)
    case "rpc", "notification": try readRPCMethod(entry, kind: kind, named: name, at: node)
    default: try readHTTPMethod(entry, kind: kind, named: name)
    }
  }

  /// They go by a field's name, wherever in the file it stands.
  private mutating func readHints(of document: Document) throws(IDLError) {
    let common = try document.root["common"]?.texts() ?? []
    var choices: [String: [String]] = [:]
    for (name, _, list) in document.root["choices"]?.members ?? [] { choices[name] = try list.texts() }
    for name in interface.typeNames {
      for (index, field) in (catalog.types[name]?.fields ?? []).enumerated() {
        catalog.types[name]?.fields?[index].isCommon = common.contains(field.name)
        catalog.types[name]?.fields?[index].choices = choices[field.name] ?? []
      }
    }
  }

  private func readOpening(of document: Document) throws(IDLError) -> String? {
    guard let node = document.root["opening"] else { return nil }
    let name = try node.text(like: "logIn")
    let imported = catalog.interfaces.enumerated().filter { document.reach.contains($0.offset) }.map(\.element)
    let requests = (imported + [interface]).flatMap(\.methods).filter { $0.kind == .request }.map(\.name)
    guard requests.contains(name) else {
      let fix = suggestion(for: name, among: requests, otherwise: "Name an \"rpc\" of this file or its imports.")
      throw node.error("There is no JSON-RPC method \(name.quoted) to open with. \(fix)")
    }
    return name
  }

  private mutating func readUnknown(_ entry: Node) throws(IDLError) {
    let cause = "This entry is not an import, a type or a method."
    let fix = "Give it one of the keys " + Self.kinds.joined(separator: ", ") + "."
    let remarks = ["description", "comment", "comments", "note", "doc", ""]
    guard let (name, key, _) = entry.members.first(where: { !remarks.contains($0.name.upperCamel.lowercased()) }) else {
      return
    }
    throw key.error(cause + " " + suggestion(for: name, among: Self.kinds, otherwise: fix))
  }

  private mutating func inheritFields() throws(IDLError) {
    let own = catalog.types
    for (name, node) in bases {
      var lineage = [name]
      var seen = Set([name])
      while let base = lineage.last.flatMap({ own[$0]?.base }) {
        lineage.append(base)
        guard seen.insert(base).inserted else {
          throw node.error(
            "The structs form a loop: \(lineage.map(\.quoted).joined(separator: " extends ")). Remove one \"extends\".")
        }
      }
      guard own[lineage[1]]?.fields != nil else { throw node.mismatch("the name of a struct, and not of an enum") }
      var fields = [Field]()
      var positions = [String: Int]()
      for field in lineage.reversed().flatMap({ own[$0]?.fields ?? [] }) {
        if let position = positions[field.name] {
          fields[position] = field
        } else {
          positions[field.name] = fields.count
          fields.append(field)
        }
      }
      guard fields.count <= Self.maxFields else {
        throw node.error("A struct may have \(Self.maxFields) fields, with those that it inherits. Nest some of them.")
      }
      catalog.types[name]?.fields = fields
    }
  }

  private func checkReferences() throws(IDLError) {
    for (type, node) in defaults {
      guard catalog.fields(of: type.innermost) == nil || node.json == [] || (node.json == [:] && type != type.innermost)
      else { throw node.error("A struct cannot have a default. Give defaults to its fields.") }
      if let fault = catalog.faults(in: node.json, as: type).first {
        throw node.error("The default does not fit the type. \(fault).")
      }
    }
    for (type, node) in queries where catalog.fields(of: type) == nil && type != .scalar(.raw) {
      if case .map = type { continue }
      throw node.mismatch("the parameters by name, such as {\"page\": \"int32\"}, or the name of a struct")
    }
    for name in catalog.interfaces.flatMap(\.typeNames) {
      guard let node = declared[name]?.node else { continue }
      for field in catalog.types[name]?.fields ?? []
      where field.isRequired && catalog.embeds(name, in: field.type, follows: \.isRequired) {
        throw node.error(
          "Every \(name.quoted) would need another inside it, through \(field.name.quoted). Do not require that field.")
      }
    }
  }
}
