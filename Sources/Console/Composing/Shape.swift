import Basics
import IDL

/// A type together with the catalog that explains it, so that it can be stepped into.
struct Shape {
  let catalog: Catalog
  let type: ValueType
  /// Nil unless it is a struct.
  let fields: [Field]?
  private var suggestions: [String] = []

  init(_ type: ValueType, in catalog: Catalog, suggesting suggestions: [String] = []) {
    self.suggestions = suggestions
    self.catalog = catalog
    self.type = type
    fields = catalog.fields(of: type)
  }

  /// A struct that no catalog declares.
  init(fields: [Field], in catalog: Catalog = Catalog()) {
    self.catalog = catalog
    type = .named("")
    self.fields = fields
  }

  static var unknown: Shape { Shape(.scalar(.raw), in: Catalog()) }

  var cases: [TypeDeclaration.Case]? { catalog.declaration(of: type)?.cases }
  var element: Shape? { if case .array(let element) = type { Shape(element, in: catalog) } else { nil } }
  var mapped: Shape? { if case .map(let element) = type { Shape(element, in: catalog) } else { nil } }
  var isComposite: Bool { fields != nil || element != nil || mapped != nil }
  var isBinary: Bool { type == .scalar(.binary) }

  /// What is sent for `name=`. A number, a bool or a date has no empty value of its own.
  var empty: JSONValue {
    if isComposite { return element == nil ? [:] : [] }
    let isText = [.string, .binary, .raw, .rawstr].map(ValueType.scalar).contains(type)
    return isText || cases?.first?.value.string != nil ? "" : .null
  }

  /// The values of an enum or a bool, or those that the description suggests.
  var choices: [String] {
    guard suggestions.isEmpty else { return suggestions }
    return cases?.map { $0.value.string ?? $0.name }
      ?? (type == .scalar(.bool) ? ["true", "false"] : element?.choices ?? [])
  }

  /// The required fields, then the common ones, and then the rest.
  var fieldsByImportance: [Field] {
    let all = fields ?? []
    let optional = all.filter { !$0.isRequired }
    return all.filter(\.isRequired) + optional.filter(\.isCommon) + optional.filter { !$0.isCommon }
  }

  var name: String {
    switch type {
    case .scalar(let scalar): scalar == .binary ? "file" : scalar == .raw ? "JSON" : scalar.rawValue
    case .array: "[\(element?.name ?? "")]"
    case .map: "{name: \(mapped?.name ?? "")}"
    case .named(let name): cases != nil ? "enum" : catalog.types[name]?.isInPlace == false ? name : "struct"
    }
  }

  func child(_ step: String) -> Shape {
    fields?.first { $0.name == step }.map { Shape($0.type, in: catalog, suggesting: $0.choices) } ?? element ?? mapped
      ?? .unknown
  }

  /// Splits `a.b.0` into its steps. A field may have dots in its own name.
  func resolve(_ path: String) -> (steps: [String], shape: Shape) {
    var steps = [String]()
    var shape = self
    var rest = path[...]
    while !rest.isEmpty {
      let dotted = shape.fields?.map(\.name).filter { rest == $0 || rest.hasPrefix($0 + ".") }.max()
      let step = dotted ?? String(rest.prefix { $0 != "." })
      steps = steps + [step]
      shape = shape.child(step)
      rest = rest.dropFirst(step.count + 1)
    }
    return (steps, shape)
  }

  /// Reads text as this type if it can. What does not fit is left for `faults` to explain.
  func value(of text: String, isQuoted: Bool) -> JSONValue {
    if text.isEmpty { return empty }
    if let cases {
      return (cases.first { $0.value.plainText == text } ?? cases.first { $0.name == text })?.value ?? .string(text)
    }
    let isText =
      [.string, .rawstr, .isodate].map(ValueType.scalar).contains(type) || (isQuoted && type == .scalar(.raw))
    return isText ? .string(text) : (try? JSONValue(parsing: text)) ?? .string(text)
  }

  func faults(in value: JSONValue) -> [JSONShapeError] {
    guard let fields, catalog.declaration(of: type) == nil else { return catalog.faults(in: value, as: type) }
    return catalog.faults(in: value, asStructOf: fields)
  }
}

extension Description {
  func parameters(of method: Method) -> Shape { method.body.map { Shape($0, in: catalog) } ?? Shape(fields: []) }
}
