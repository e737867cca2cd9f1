import Basics

extension CatalogReader {
  static let maxFields = 1024

  mutating func readStruct(_ entry: Node, named name: String) throws(IDLError) {
    try ignoreKeys(of: entry, outside: ["struct", "typedef", "extends", "description"])
    guard let typedef = entry["typedef"] else {
      throw entry.error("The struct \(name.quoted) has no fields. Add \"typedef\": {\"name\": \"string\"}.")
    }
    guard typedef.json.object != nil else { throw typedef.mismatch("the fields, such as {\"name\": \"string\"}") }
    var type = TypeDeclaration(name: name, description: try entry.prose())
    if let node = entry["extends"] {
      guard case .named(let base) = try resolve(node.text(like: "Base"), at: node) else {
        throw node.mismatch("the name of a struct")
      }
      type.base = base
      bases.append((name, node))
    }
    type.fields = try readFields(typedef, of: name)
    try add(type, at: entry)
  }

  mutating func readEnum(_ entry: Node, named name: String) throws(IDLError) {
    try entry.refuseKeys(outside: ["enum", "values", "description", "public"])
    guard let values = entry["values"], !values.items.isEmpty || !values.members.isEmpty else {
      throw (entry["values"] ?? entry).error(
        "The enum \(name.quoted) has no values. Write \"values\": [\"on\", \"off\"], or {\"on\": 1, \"off\": 0}.")
    }
    var written = values.members.map { (name: $0.name, node: $0.value) }
    for item in values.items {
      guard let text = item.json.string else { throw item.mismatch("a string. Name numbers, as in {\"on\": 1}") }
      written.append((text, item))
    }
    guard written.count <= Self.maxFields else {
      throw values.error("An enum may have \(Self.maxFields) values. Use a string.")
    }
    var cases: [TypeDeclaration.Case] = []
    for (name, node) in written {
      try node.refuseKeys(outside: ["value", "description"])
      let value = node.json.object == nil ? node.json : node["value"]?.json ?? .string(name)
      switch (value, cases.first?.value ?? value) {
      case (.string, .string): break
      case (.integer(let number), .integer) where Int32(exactly: number) != nil: break
      default: throw node.mismatch("strings for all of the values, or whole numbers of 32 bits for all")
      }
      guard !cases.contains(where: { $0.value == value }) else {
        throw node.error("The value \(value.description.excerpt(60)) is listed twice. Remove one.")
      }
      cases.append(.init(name: name, value: value, description: try node.prose()))
    }
    let type = TypeDeclaration(
      name: name, description: try entry.prose(), cases: cases, isAlwaysPublic: try entry.flag("public"))
    try add(type, at: entry)
  }

  /// `place` names a struct that is written here, and `owner` the structs in its fields, if that is another name.
  mutating func readType(_ node: Node, place: String, owner: String? = nil) throws(IDLError) -> ValueType {
    switch node.json {
    case .string(let name): return try resolve(name, at: node)
    case .array:
      guard node.items.count == 1 else { throw node.mismatch("exactly one type in an array, such as [\"string\"]") }
      return .array(try readType(node.items[0], place: place + "Item"))
    case .object where node["@map"] != nil || node["@type"] != nil:
      let key = node["@map"] == nil ? "@type" : "@map"
      try node.refuseKeys(outside: [key], note: " Only a field can be required, or have a default or a description.")
      return try readMarkedType(node, place: place)
    case .object:
      let name = place.unique { declared[$0] != nil || catalog.types[$0] != nil }
      catalog.types[name] = TypeDeclaration(name: name)  // The structs inside it must not take its name.
      let fields = try readFields(node, of: owner ?? name)
      try add(TypeDeclaration(name: name, fields: fields, isInPlace: true), at: node)
      return .named(name)
    default: throw node.mismatch("a type, such as \"string\", [\"int32\"] or {\"name\": \"string\"}")
    }
  }

  private mutating func readMarkedType(_ node: Node, place: String) throws(IDLError) -> ValueType {
    if let value = node["@map"] { return .map(try readType(value, place: place + "Value")) }
    return try readType(node["@type"] ?? node, place: place)
  }

  private mutating func readFields(_ node: Node, of owner: String) throws(IDLError) -> [Field] {
    guard node.members.count <= Self.maxFields else {
      throw node.error("A struct may have \(Self.maxFields) fields. Use a map, or nest some of them.")
    }
    var fields: [Field] = []
    for (name, _, value) in node.members {
      fields.append(try readField(value, named: name, place: owner + name.upperCamel))
    }
    return fields
  }

  private mutating func readField(_ node: Node, named name: String, place: String) throws(IDLError) -> Field {
    guard let marker = ["@type", "@map"].first(where: { node[$0] != nil }) else {
      if let flag = node["required"], flag.json.bool != nil {
        throw flag.error("This reads as a struct with a field 'required'. Give the field's type under \"@type\".")
      }
      return Field(name: name, type: try readType(node, place: place))
    }
    try node.refuseKeys(
      outside: [marker, "required", "default", "description"],
      note: " If \(marker.quoted) is the name of a field, declare this struct by name.")
    let field = Field(
      name: name, type: try readMarkedType(node, place: place), isRequired: try node.flag("required"),
      defaultValue: node["default"]?.json, description: try node.prose())
    if let value = node["default"] {
      guard !field.isRequired else {
        throw value.error("A required field never takes its default. Remove one of them.")
      }
      defaults.append((field.type, value))
    }
    return field
  }

  private func resolve(_ name: String, at node: Node) throws(IDLError) -> ValueType {
    let reach = documents[catalog.interfaces.count].reach
    if let home = declared[name]?.document, reach.contains(home) { return .named(name) }
    if let scalar = ValueType.Scalar(rawValue: name) { return .scalar(scalar) }
    if let home = declared[name]?.document {
      throw node.error(
        "\(name.quoted) is declared in \(documents[home].path.quoted), which this file does not import. Import it.")
    }
    let builtIn = ValueType.Scalar.allCases.map(\.rawValue)
    let elsewhere = ["int": "int32", "integer": "int32", "long": "int64", "float": "double", "number": "double"]
      .merging(["boolean": "bool", "object": "raw", "any": "raw", "bytes": "binary", "data": "binary"]) { $1 }
    let fix = suggestion(
      for: elsewhere[name.lowercased()] ?? name,
      among: builtIn + declared.filter { reach.contains($0.value.document) }.keys.sorted(),
      otherwise: "Declare it, import its file, or use one of \(builtIn.joined(separator: ", ")).")
    throw node.error("There is no type \(name.quoted). \(fix)")
  }
}
