import Basics

extension Generator {
  typealias Property = (name: SwiftName, field: Field)

  func properties(_ fields: [Field]) -> [Property] {
    var scope = MemberNames(reserving: ["decoding", "encoded", "encode"])
    return fields.map { (scope.claim($0.name), $0) }
  }

  func swiftType(_ type: ValueType) -> String {
    switch type {
    case .scalar(.raw), .scalar(.rawstr): "JSONValue"
    case .scalar(.date), .scalar(.isodate): "Date"
    case .scalar(.binary): "Data"
    case .scalar(let scalar): scalar.rawValue.upperCamel
    case .array(let element): "[\(swiftType(element))]"
    case .map(let element): "[String: \(swiftType(element))]"
    case .named(let name): names.types[name] ?? name
    }
  }

  func swiftType(of field: Field) -> String {
    swiftType(field.type) + (field.isRequired || field.defaultValue != nil ? "" : "?")
  }

  /// A `WireType`, for a place where Swift knows the value's type.
  func wireType(_ type: ValueType) -> String {
    switch type {
    case .scalar(let scalar): "." + scalar.rawValue
    case .array(let element): ".array(\(wireType(element)))"
    case .map(let element): ".map(\(wireType(element)))"
    case .named(let name): catalog.types[name]?.cases == nil ? ".structure" : ".enumeration"
    }
  }

  func fullWireType(_ type: ValueType) -> String { "WireType<\(swiftType(type))>\(wireType(type))" }

  func parameter(_ name: SwiftName, for field: Field) -> String {
    let fallback = field.defaultValue.map { literal($0, as: field.type) } ?? (field.isRequired ? nil : "nil")
    return "\(name): \(swiftType(of: field))" + (fallback.map { " = " + $0 } ?? "")
  }

  func writeEnum(_ type: TypeDeclaration, to code: inout Code) {
    let cases = namedCases(type)
    let head = "\(type.isAlwaysPublic ? "public " : access)enum \(swiftType(.named(type.name)))"
    code.comment(type.description)
    code.block("\(head): \(cases.first?.value.value.string == nil ? "Int" : "String"), Codable, Sendable, CaseIterable")
    {
      for (name, value) in cases {
        $0.comment(value.description)
        let raw = value.value.string?.swiftLiteral ?? value.value.description
        $0.line("case \(name)" + (value.value.string == name.label ? "" : " = " + raw))
      }
    }
  }

  func writeStruct(_ type: TypeDeclaration, to code: inout Code) {
    let properties = properties(type.fields ?? [])
    code.comment(type.description)
    let conformances = category == nil ? "JSONCodable" : "Sendable, Equatable"
    code.block("\(access)struct \(swiftType(.named(type.name))): \(conformances)") { code in
      for (name, field) in properties {
        code.comment(field.description)
        let wrapper = catalog.embeds(type.name, in: field.type) ? "@Indirect " : ""
        code.line("\(wrapper)\(access)var \(name): \(swiftType(of: field))")
      }
      let isSynthesized = access.isEmpty && category != nil && properties.allSatisfy(\.field.isRequired)
      guard !isSynthesized else { return }
      code.gap()
      code.signature(access + "init", properties.map(parameter), " {")
      code.body { code in for (name, _) in properties { code.line("self.\(name) = \(name)") } }
      if category == nil { writeCoding(type, to: &code) }
    }
  }

  /// `Base(derived)`, for each struct that it extends, unless it gives one of that struct's fields another type.
  func writeConversions(from type: TypeDeclaration, to code: inout Code) {
    let own = Dictionary(properties(type.fields ?? []).map { ($0.field.name, $0) }) { first, _ in first }
    for base in sequence(first: type, next: { $0.base.flatMap { catalog.types[$0] } }).dropFirst() {
      let wanted = properties(base.fields ?? [])
      let arguments = wanted.compactMap { name, field -> String? in
        guard let source = own[field.name], source.field.type == field.type,
          swiftType(of: field).hasSuffix("?") || !swiftType(of: source.field).hasSuffix("?")
        else { return nil }
        return "\(name.label): derived.\(source.name)"
      }
      guard arguments.count == wanted.count else { continue }
      code.gap()
      code.block("extension \(swiftType(.named(base.name)))") { code in
        code.comment("Keeps the fields that the two have in common.")
        code.block("\(access)init(_ derived: \(swiftType(.named(type.name))))") { $0.list("self.init", arguments) }
      }
    }
  }

  func writeCoding(_ type: TypeDeclaration, to code: inout Code) {
    let properties = properties(type.fields ?? [])
    code.gap()
    code.block("\(access)init(decoding json: JSONValue) throws(JSONShapeError)") { code in
      code.line("\(properties.isEmpty ? "_" : "let fields") = try FieldReader(json)")
      // From another file, Swift cannot initialize an `@Indirect` property except through the struct's initializer.
      let delegates = category != nil && properties.contains { catalog.embeds(type.name, in: $0.field.type) }
      var scope = MemberNames(reserving: ["json", "fields"])
      let locals = properties.map { scope.claim($0.field.name) }
      for ((name, field), local) in zip(properties, locals) {
        let target = delegates ? "let \(local): \(swiftType(of: field))" : "self.\(name)"
        let read = "try fields." + (field.isRequired ? "required" : "optional")
        let arguments = [field.name.swiftLiteral, wireType(field.type)]
        if let fallback = field.defaultValue.map({ literal($0, as: field.type) }) {
          code.assign(target, "\(read)(\(arguments.joined(separator: ", ")))", orElse: fallback)
        } else {
          code.assign(target, read, arguments)
        }
      }
      if delegates { code.list("self.init", zip(properties, locals).map { "\($0.name.label): \($1)" }) }
    }
    code.gap()
    code.block("\(access)func encoded() -> JSONValue") { code in
      guard !properties.isEmpty else { return code.line("[:]") }
      code.line("var fields = FieldWriter()")
      for (name, field) in properties {
        code.list("fields.add", [field.name.swiftLiteral, "self.\(name)", wireType(field.type)])
      }
      code.line("return fields.json")
    }
  }

  private func namedCases(_ type: TypeDeclaration?) -> [(name: SwiftName, value: TypeDeclaration.Case)] {
    var scope = MemberNames(reserving: ["rawValue", "allCases", "hashValue"])
    return (type?.cases ?? []).map { (scope.claim($0.name), $0) }
  }

  /// A default in Swift. The reader has checked that it fits the type.
  private func literal(_ value: JSONValue, as type: ValueType) -> String {
    func read<Value>(_ wire: WireType<Value>, _ write: (Value) -> String = { "\($0)" }) -> String {
      (try? wire.decode(value)).map(write) ?? value.description
    }
    switch type {
    case .scalar(.bool): return read(.bool)
    case .scalar(.int32), .scalar(.int64): return read(.int64, Self.grouped)
    case .scalar(.double): return read(.double)
    case .scalar(.string): return read(.string, \.swiftLiteral)
    case .scalar(.rawstr): return read(.rawstr) { literal($0, as: .scalar(.raw)) }
    case .scalar(.date), .scalar(.isodate):
      return read(type == .scalar(.date) ? .date : .isodate) {
        "Date(timeIntervalSince1970: \($0.timeIntervalSince1970))"
      }
    case .scalar(.binary): return read(.binary) { $0.isEmpty ? "Data()" : "Data(\(Array($0)))" }
    case .scalar(.raw):
      switch value {
      case .null: return "JSONValue.null"
      case .array: return "JSONValue.array(\(literal(value, as: .array(type))))"
      case .object: return "JSONValue.object(\(literal(value, as: .map(type))))"
      case .integer(let number): return Self.grouped(number)
      default: return value.string?.swiftLiteral ?? value.description
      }
    case .array(let element):
      return "[" + (value.array ?? []).map { literal($0, as: element) }.joined(separator: ", ") + "]"
    case .map(let element):
      let kept = (value.object ?? [:]).filter { $0.value != .null || element == .scalar(.raw) }
      let entries = kept.map { "\($0.swiftLiteral): \(literal($1, as: element))" }
      return "[" + (entries.isEmpty ? ":" : entries.joined(separator: ", ")) + "]"
    case .named(let name):
      // With the type's name, `none` cannot be taken for an optional's.
      let match = namedCases(catalog.types[name]).first { $0.value.value == value }
      return swiftType(type) + "." + (match?.name.description ?? "")
    }
  }

  private static func grouped(_ number: Int64) -> String {
    var digits = Array(String(number.magnitude))
    if digits.count > 6 { for index in stride(from: digits.count - 3, to: 0, by: -3) { digits.insert("_", at: index) } }
    return (number < 0 ? "-" : "") + String(digits)
  }
}
