import Basics

/// An interface's JSON-RPC methods as an OpenRPC document. That format has no place for a server's notifications.
struct OpenRPCWriter {
  /// An extension, for params that are not a struct and so cannot be listed one by one.
  static let wholeParamsKey = "x-params"
  private static let specification = "1.3.2"

  let catalog: Catalog
  let interface: Interface

  /// Nil if the interface has no such method.
  var text: String? {
    let methods = interface.methods.filter { $0.kind == .request || $0.kind == .clientNotification }
    guard !methods.isEmpty else { return nil }
    var info: JSONObject = ["title": .string(interface.name), "version": "1"]
    info["description"] = interface.description.map(JSONValue.string)
    var schemas: JSONObject = [:]
    for type in typesReached(from: methods) { schemas[type.name] = schema(of: type) }
    let document: JSONValue = [
      "x-origin": .string(Generator.mark), "openrpc": .string(Self.specification), "info": .object(info),
      "methods": .array(methods.map(entry)), "components": ["schemas": .object(schemas)],
    ]
    return document.indentedLines().joined(separator: "\n") + "\n"
  }

  private func entry(for method: Method) -> JSONValue {
    let fields = method.body.flatMap(catalog.fields)
    var entry: JSONObject = ["name": .string(method.name)]
    entry["description"] = method.description.map(JSONValue.string)
    entry["paramStructure"] = "by-name"
    // The specification wants the required ones first.
    let ordered = (fields ?? []).filter(\.isRequired) + (fields ?? []).filter { !$0.isRequired }
    entry["params"] = .array(
      ordered.map { ["name": .string($0.name), "required": .bool($0.isRequired), "schema": schema(of: $0)] })
    if fields == nil, let body = method.body {
      entry["paramStructure"] = "either"
      entry[Self.wholeParamsKey] = schema(of: body)
    }
    if method.kind == .request { entry["result"] = ["name": "result", "schema": method.response.map(schema) ?? [:]] }
    return .object(entry)
  }

  private func typesReached(from methods: [Method]) -> [TypeDeclaration] {
    let params = methods.compactMap(\.body).flatMap { catalog.fields(of: $0)?.map(\.type) ?? [$0] }
    var pending = params + methods.compactMap(\.response)
    var reached: [String: TypeDeclaration] = [:]
    while let next = pending.popLast() {
      guard let type = catalog.declaration(of: next.innermost), reached.updateValue(type, forKey: type.name) == nil
      else { continue }
      pending += (type.fields ?? []).map(\.type)
    }
    return reached.values.sorted { $0.name < $1.name }
  }

  private func schema(of type: TypeDeclaration) -> JSONValue {
    var schema: JSONObject = [:]
    schema["description"] = type.description.map(JSONValue.string)
    schema["enum"] = type.cases.map { .array($0.map(\.value)) }
    if let fields = type.fields {
      var properties: JSONObject = [:]
      for field in fields { properties[field.name] = self.schema(of: field) }
      schema["type"] = "object"
      schema["properties"] = .object(properties)
      schema["required"] = .array(fields.filter(\.isRequired).map { .string($0.name) })
    }
    return .object(schema)
  }

  private func schema(of field: Field) -> JSONValue {
    let plain = schema(of: field.type)
    // JSON Schema ignores whatever stands beside a reference.
    var schema = plain["$ref"] == nil ? plain.object ?? [:] : ["allOf": [plain]]
    schema["description"] = field.description.map(JSONValue.string)
    schema["default"] = field.defaultValue
    if !field.choices.isEmpty { schema["examples"] = .array(field.choices.map(JSONValue.string)) }
    return .object(schema)
  }

  private func schema(of type: ValueType) -> JSONValue {
    switch type {
    case .scalar(.int32):
      ["type": "integer", "minimum": .integer(Int64(Int32.min)), "maximum": .integer(Int64(Int32.max))]
    case .scalar(.int64), .scalar(.date): ["type": "integer"]
    case .scalar(.double): ["type": "number"]
    case .scalar(.bool): ["type": "boolean"]
    case .scalar(.string): ["type": "string"]
    case .scalar(.isodate): ["type": "string", "format": "date-time"]
    case .scalar(.rawstr): ["type": "string", "contentMediaType": "application/json"]
    case .scalar(.binary): ["type": "string", "contentEncoding": "base64"]
    case .scalar(.raw): [:]
    case .array(let item): ["type": "array", "items": schema(of: item)]
    case .map(let value): ["type": "object", "additionalProperties": schema(of: value)]
    case .named(let name):
      ["$ref": "#/components/schemas/\(name.replacing("~", with: "~0").replacing("/", with: "~1"))"]
    }
  }
}
