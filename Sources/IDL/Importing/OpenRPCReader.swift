import Basics

extension Catalog {
  /// Reads an OpenRPC 1.x document. What its schemas allow in several forms, as by `oneOf`, is left unchecked.
  package init(openRPC document: JSONValue, path: String) throws(IDLError) {
    var reader = OpenRPCReader(document: document, path: path)
    var methods: [Method] = []
    for entry in document["methods"]?.array ?? [] { methods.append(try reader.method(entry)) }
    let summary = (document["info"]?["description"] ?? document["info"]?["title"])?.string?.asProse
    self.init(importing: methods, types: reader.types, summary: summary, from: path)
    warnings = reader.foreignReferences.sorted().prefix(OpenRPCReader.maxWarnings).map {
      IDLError(path: path, message: "\($0.quoted) is in another file, so it is not checked.", isWarning: true)
    }
  }
}

private struct OpenRPCReader {
  typealias Schema = (type: ValueType, limits: Limits)

  static let maxWarnings = 10
  /// References can make a small file into a deep or an endless one.
  private static let maxDepth = 48
  private static let maxSteps = 200_000
  private static let unchecked: Schema = (.scalar(.raw), Limits())

  let document: JSONValue
  let path: String
  var types: [String: TypeDeclaration] = [:]
  var foreignReferences: Set<String> = []
  private var referenced: [String: Schema] = [:]
  private var steps = 0

  init(document: JSONValue, path: String) {
    self.document = document
    self.path = path
  }

  mutating func method(_ entry: JSONValue) throws(IDLError) -> Method {
    let entry = try resolved(entry)
    guard let name = entry["name"]?.string else { throw failure("A method has no \"name\". Give it one.") }
    var fields: [Field] = []
    for parameter in entry["params"]?.array ?? [] {
      let parameter = try resolved(parameter)
      guard let fieldName = parameter["name"]?.string else {
        throw failure("A parameter of \(name.quoted) has no \"name\", or is in another file. Write it here.")
      }
      var field = try field(fieldName, parameter["schema"] ?? [:], isRequired: parameter["required"] == true, depth: 0)
      field.description = Self.prose(in: parameter) ?? field.description
      fields.append(field)
    }
    var params = types.addStruct(of: fields, near: name + "Params")
    if let whole = entry[OpenRPCWriter.wholeParamsKey] { params = try schema(whole, depth: 0).type }
    var result: ValueType?
    if let content = entry["result"] { result = try schema(try resolved(content)["schema"] ?? [:], depth: 0).type }
    var method = Method(
      name: name, kind: result == nil ? .clientNotification : .request, description: Self.prose(in: entry),
      params: params, result: result)
    if entry["paramStructure"] == "by-position" { method.envelope = .byPosition(fields.map(\.name)) }
    return method
  }

  private mutating func field(_ name: String, _ node: JSONValue, isRequired: Bool, depth: Int) throws(IDLError) -> Field
  {
    let (type, limits) = try schema(node, depth: depth)
    let node = try resolved(node)
    let isNullable = node["type"]?.array?.contains("null") == true
    var field = Field(
      name: name, type: type, isRequired: isRequired && !isNullable, defaultValue: node["default"],
      description: Self.prose(in: node))
    field.limits = limits
    field.choices = node["examples"]?.array?.compactMap(\.string) ?? []
    return field
  }

  private mutating func schema(_ node: JSONValue, named name: String? = nil, depth: Int) throws(IDLError) -> Schema {
    try step()
    guard depth < Self.maxDepth else { return Self.unchecked }
    if let reference = node["$ref"]?.string { return try schema(at: reference, depth: depth + 1) }
    if let values = node["enum"]?.array ?? node["const"].map({ [$0] }) {
      return (enumeration(of: values, named: name), Limits())
    }
    if let parts = node["allOf"]?.array, parts.count == 1, node["properties"] == nil {
      return try schema(parts[0], depth: depth + 1)
    }
    var limits = Limits(schema: node)
    switch Self.kind(of: node) {
    case "string": return (.scalar(node["contentEncoding"] == "base64" ? .binary : .string), limits)
    case "integer": return (.scalar(.int64), limits)
    case "number": return (.scalar(.double), limits)
    case "boolean": return (.scalar(.bool), limits)
    case "array":
      var item = try schema(node["items"] ?? [:], depth: depth + 1)
      (item.limits.minItems, item.limits.maxItems) = (limits.minItems, limits.maxItems)
      return (.array(item.type), item.limits)
    case "object":
      if let type = try structure(node, named: name, depth: depth + 1) { return (type, Limits()) }
      guard node["allOf"] == nil else { return Self.unchecked }
      let value = try schema(node["additionalProperties"] ?? [:], depth: depth + 1)
      limits = value.limits
      return (.map(value.type), limits)
    default: return Self.unchecked
    }
  }

  private mutating func schema(at reference: String, depth: Int) throws(IDLError) -> Schema {
    if let known = referenced[reference] { return known }
    let name = String(reference.split(separator: "/").last ?? "").unique { types[$0] != nil }
    let target = try target(of: reference)
    // A struct may hold itself. Anything else that does is unchecked from there on.
    let isStruct =
      target["properties"]?.object?.isEmpty == false && target["$ref"] == nil && Self.kind(of: target) == "object"
    referenced[reference] = isStruct ? (.named(name), Limits()) : Self.unchecked
    types[name] = TypeDeclaration(name: name, fields: [])
    let found = try schema(target, named: name, depth: depth)
    referenced[reference] = found
    return found
  }

  /// Nil if it has no properties.
  private mutating func structure(_ node: JSONValue, named name: String?, depth: Int) throws(IDLError) -> ValueType? {
    let parts = try parts(of: node, depth: depth)
    let required = Set(parts.flatMap { $0["required"]?.array ?? [] }.compactMap(\.string))
    var properties: JSONObject = [:]
    for part in parts { for (name, property) in part["properties"]?.object ?? [:] { properties[name] = property } }
    guard !properties.isEmpty else { return nil }
    var fields: [Field] = []
    for (name, property) in properties {
      fields.append(try field(name, property, isRequired: required.contains(name), depth: depth))
    }
    let allowsOthers = parts.contains {
      ($0["additionalProperties"] ?? false) != false || $0["oneOf"] ?? $0["anyOf"] != nil
    }
    let ownName = name ?? "object\(types.count)".unique { types[$0] != nil }
    types[ownName] = TypeDeclaration(
      name: ownName, fields: fields, isInPlace: name == nil, allowsOtherFields: allowsOthers)
    return .named(ownName)
  }

  /// A schema and all that it combines by `allOf`.
  private mutating func parts(of node: JSONValue, depth: Int) throws(IDLError) -> [JSONValue] {
    try step()
    guard depth < Self.maxDepth else { return [] }
    let node = try resolved(node)
    var parts: [JSONValue] = []
    for part in node["allOf"]?.array ?? [] { parts += try self.parts(of: part, depth: depth + 1) }
    return parts + [node]
  }

  private mutating func enumeration(of values: [JSONValue], named name: String?) -> ValueType {
    let ownName = name ?? "enum\(types.count)".unique { types[$0] != nil }
    let cases = values.map { TypeDeclaration.Case(name: $0.string ?? $0.description, value: $0) }
    types[ownName] = TypeDeclaration(name: ownName, cases: cases)
    return .named(ownName)
  }

  private mutating func resolved(_ node: JSONValue) throws(IDLError) -> JSONValue {
    var node = node
    for _ in 0..<Self.maxDepth {
      guard let reference = node["$ref"]?.string else { return node }
      node = try target(of: reference)
    }
    throw failure("The references through \((node["$ref"]?.string ?? "").quoted) form a loop. Remove one of them.")
  }

  /// By JSON Pointer (RFC 6901).
  private mutating func target(of reference: String) throws(IDLError) -> JSONValue {
    guard reference.hasPrefix("#") else {
      foreignReferences.insert(reference)
      return [:]
    }
    var node = document
    for step in reference.dropFirst().split(separator: "/") {
      let key = String(step).replacing("~1", with: "/").replacing("~0", with: "~")
      guard let next = node[key] ?? Int(key).flatMap({ node.array?.dropFirst(max(0, $0)).first }) else {
        throw failure("The reference \(reference.quoted) leads nowhere. Correct it, or add what it names.")
      }
      node = next
    }
    return node
  }

  private mutating func step() throws(IDLError) {
    steps += 1
    guard steps <= Self.maxSteps else { throw failure("It has more than \(Self.maxSteps) schemas. Split it.") }
  }

  private func failure(_ message: String) -> IDLError { IDLError(path: path, message: message) }

  /// Nil if it may be of several types.
  private static func kind(of node: JSONValue) -> String? {
    guard let type = node["type"] else {
      return node["properties"] ?? node["allOf"] != nil ? "object" : node["items"] != nil ? "array" : nil
    }
    let kinds = (type.array ?? [type]).filter { $0 != "null" }
    return kinds.count == 1 ? kinds[0].string : nil
  }

  private static func prose(in node: JSONValue) -> String? { (node["summary"] ?? node["description"])?.string?.asProse }
}

extension Limits {
  fileprivate init(schema: JSONValue) {
    /// Up to draft 4 of JSON Schema, the exclusive key is a flag and not a number.
    func bound(_ key: String, _ exclusiveKey: String) -> Bound? {
      schema[exclusiveKey]?.double.map { Bound(value: $0, isExclusive: true) }
        ?? schema[key]?.double.map { Bound(value: $0, isExclusive: schema[exclusiveKey] == true) }
    }
    self.init()
    minimum = bound("minimum", "exclusiveMinimum")
    maximum = bound("maximum", "exclusiveMaximum")
    (minLength, maxLength) = (schema["minLength"]?.integer, schema["maxLength"]?.integer)
    (minItems, maxItems) = (schema["minItems"]?.integer, schema["maxItems"]?.integer)
  }
}
