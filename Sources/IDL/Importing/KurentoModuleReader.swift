import Basics

extension Catalog {
  /// Reads one of Kurento's module descriptors (`.kmd.json`). Types from its other files are left unchecked.
  ///
  /// A class has `Class.create`, its methods, and `getName` and `setName` for each property.
  package init(kurentoModule document: JSONValue, path: String) {
    var reader = KurentoModuleReader(document)
    for type in document["complexTypes"]?.array ?? [] { reader.declare(type) }
    let methods = (document["remoteClasses"]?.array ?? []).flatMap { reader.methods(ofClass: $0) }
    self.init(importing: methods, types: reader.types, summary: nil, from: path)
  }
}

private struct KurentoModuleReader {
  private static let scalars: [String: ValueType.Scalar] = [
    "String": .string, "int": .int32, "int64": .int64, "float": .double, "double": .double, "boolean": .bool,
  ]
  private static let maxAncestors = 16

  var types: [String: TypeDeclaration] = [:]
  private let complexTypes: [String: JSONValue]
  private let classNames: Set<String>

  init(_ document: JSONValue) {
    let named = (document["complexTypes"]?.array ?? []).compactMap { type in type["name"]?.string.map { ($0, type) } }
    complexTypes = Dictionary(named) { first, _ in first }
    classNames = Set((document["remoteClasses"]?.array ?? []).compactMap { $0["name"]?.string })
  }

  mutating func declare(_ type: JSONValue) {
    guard let name = type["name"]?.string else { return }
    var declaration = TypeDeclaration(name: name, description: Self.prose(in: type))
    if let values = type["values"]?.array {
      declaration.cases = values.compactMap(\.string).map { .init(name: $0, value: .string($0)) }
    } else {
      let lineage = sequence(first: type) { [complexTypes] in $0["extends"]?.string.flatMap { complexTypes[$0] } }
      declaration.fields = lineage.prefix(Self.maxAncestors).reversed().flatMap { fields(in: $0["properties"]) }
      // It may extend a type of another file, and clients add `__module__` and `__type__`.
      declaration.allowsOtherFields = true
    }
    types[name] = declaration
  }

  mutating func methods(ofClass remote: JSONValue) -> [Method] {
    guard let owner = remote["name"]?.string else { return [] }
    var methods: [Method] = []
    if let constructor = remote["constructor"] {
      let params = types.addStruct(of: fields(in: constructor["params"]), near: owner + ".create")
      var create = Method(
        name: owner + ".create", kind: .request, description: Self.prose(in: constructor), params: params,
        result: .scalar(.string))
      create.envelope = .kurentoCreation(type: owner)
      methods.append(create)
    }
    for method in remote["methods"]?.array ?? [] {
      guard let name = method["name"]?.string else { continue }
      methods.append(
        operation(name, of: owner, taking: fields(in: method["params"]), as: method, result: method["return"]))
    }
    for property in remote["properties"]?.array ?? [] {
      guard let field = fields(in: [property]).first else { continue }
      let suffix = field.name.prefix(1).uppercased() + field.name.dropFirst()
      methods.append(operation("get" + suffix, of: owner, taking: [], as: property, result: property))
      guard property["readOnly"] != true, property["final"] != true else { continue }
      methods.append(operation("set" + suffix, of: owner, taking: [field], as: property, result: nil))
    }
    return methods
  }

  private mutating func operation(
    _ name: String, of owner: String, taking fields: [Field], as entry: JSONValue, result: JSONValue?
  ) -> Method {
    let object = Field(
      name: Method.Envelope.objectKey, type: .scalar(.string), isRequired: true, description: "The \(owner)'s id.")
    var method = Method(
      name: "\(owner).\(name)", kind: .request, description: Self.prose(in: entry),
      params: types.addStruct(of: [object] + fields, near: "\(owner).\(name)"),
      result: result?["type"]?.string.map(type))
    method.envelope = .kurentoOperation(name)
    return method
  }

  private func fields(in list: JSONValue?) -> [Field] {
    (list?.array ?? []).compactMap { entry in
      guard let name = entry["name"]?.string else { return nil }
      return Field(
        name: name, type: type(entry["type"]?.string ?? ""), isRequired: entry["optional"] != true,
        defaultValue: entry["defaultValue"], description: Self.prose(in: entry))
    }
  }

  /// `Tag[]` is an array, and `Stats<>` a map. An object of a class goes by its id.
  private func type(_ text: String) -> ValueType {
    let name = String(text.prefix { $0 != "[" && $0 != "<" })
    let item: ValueType =
      complexTypes[name] != nil
      ? .named(name) : .scalar(Self.scalars[name] ?? (classNames.contains(name) ? .string : .raw))
    return text.hasSuffix("[]") ? .array(item) : text.hasSuffix("<>") ? .map(item) : item
  }

  /// The first paragraph, without its HTML tags and Sphinx roles.
  private static func prose(in entry: JSONValue) -> String? {
    guard let text = entry["doc"]?.string else { return nil }
    let paragraph = text.split(separator: "<p>").lazy.compactMap { String($0).asProse }.first ?? ""
    return paragraph.replacing(#/<\/?\w[^<>]{0,200}>|:[a-z:]{1,20}:(?=`)/#, with: "").asProse
  }
}
