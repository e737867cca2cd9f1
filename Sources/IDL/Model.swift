import Basics

/// Some interface descriptions and all that they import, checked.
package struct Catalog: Sendable {
  /// One for each file, each after those that it imports.
  package internal(set) var interfaces: [Interface] = []
  package internal(set) var types: [String: TypeDeclaration] = [:]
  /// What is allowed, and is likely a mistake.
  package internal(set) var warnings: [IDLError] = []

  package init() {}

  /// Nil unless the type is a struct.
  package func fields(of type: ValueType) -> [Field]? { declaration(of: type)?.fields }

  package func declaration(of type: ValueType) -> TypeDeclaration? {
    if case .named(let name) = type { types[name] } else { nil }
  }

  /// The field that a method returns in place of its response, if that is declared in place and has no other.
  package func returnedField(of method: Method) -> Field? {
    guard let type = method.response.flatMap(declaration), type.isInPlace, type.fields?.count == 1 else { return nil }
    return type.fields?.first
  }

  /// Whether a value of `type` holds a `target` outside any array or map, by way of the fields that pass `follows`.
  func embeds(_ target: String, in type: ValueType, follows: (Field) -> Bool = { _ in true }) -> Bool {
    var pending = [type]
    var seen = Set<String>()
    while let next = pending.popLast() {
      guard case .named(let name) = next, seen.insert(name).inserted else { continue }
      if name == target { return true }
      pending += (fields(of: next) ?? []).filter(follows).map(\.type)
    }
    return false
  }
}

package struct Interface: Sendable {
  /// The file's name up to its first dot.
  package let name: String
  package let fileName: String
  package var description: String?
  /// The JSON-RPC method that a client calls before any other.
  package var opening: String?
  /// The whole file.
  var text = ""
  /// The names of interfaces.
  package var imports: [String] = []
  package var typeNames: [String] = []
  package var methods: [Method] = []
}

package indirect enum ValueType: Sendable, Equatable {
  package enum Scalar: String, Sendable, CaseIterable {
    case int32, int64, bool, double, string, raw, rawstr
    case date, isodate, binary

    /// ifacegen does not have these, so its files may declare a struct of the same name.
    var yieldsToDeclarations: Bool { self == .date || self == .isodate || self == .binary }
  }

  case scalar(Scalar)
  case array(ValueType)
  /// With strings as keys.
  case map(ValueType)
  case named(String)

  /// The type inside all arrays and maps.
  var innermost: ValueType {
    switch self {
    case .array(let element), .map(let element): element.innermost
    case .scalar, .named: self
    }
  }
}

package struct Field: Sendable {
  /// As on the wire.
  package let name: String
  package var type: ValueType
  package var isRequired = false
  package var defaultValue: JSONValue?
  package var description: String?
  package var limits = Limits()
  /// Values to offer a person. Others are allowed too.
  package var choices: [String] = []
  /// Forms and help put it before the other optional fields.
  package var isCommon = false

  package init(
    name: String, type: ValueType, isRequired: Bool = false, defaultValue: JSONValue? = nil, description: String? = nil
  ) {
    self.name = name
    self.type = type
    self.isRequired = isRequired
    self.defaultValue = defaultValue
    self.description = description
  }
}

/// A struct, which has `fields`, or an enum, which has `cases`.
package struct TypeDeclaration: Sendable {
  package struct Case: Sendable {
    package let name: String
    /// A string or an integer.
    package let value: JSONValue
    package var description: String?
  }

  package let name: String
  package var description: String?
  /// Those of `base` come first.
  package var fields: [Field]?
  package var base: String?
  package var cases: [Case]?
  /// It was written where it is used, and is named after that place.
  package var isInPlace = false
  package var isAlwaysPublic = false
  package var allowsOtherFields = false
}

package struct Method: Sendable {
  package enum Kind: Sendable, Equatable {
    case http(verb: String, endpoint: [EndpointPart])
    case request, clientNotification, serverNotification
  }

  package enum EndpointPart: Sendable, Equatable {
    case text(String)
    case parameter(String)
  }

  /// A group of arguments.
  package struct Section: Sendable {
    package enum Role: Sendable { case query, body, custom }

    package let name: String
    package let role: Role
    package let type: ValueType
  }

  package let name: String
  package var kind: Kind
  package var description: String?
  package var sections: [Section] = []
  /// The `response` of an HTTP method, or the `result` of a JSON-RPC one.
  package var response: ValueType?
  package var envelope: Envelope?

  /// The `request` of an HTTP method, or the `params` of a JSON-RPC one.
  package var body: ValueType? { sections.first { $0.role == .body }?.type }

  /// Each once, in the order of the endpoint.
  package var pathParameters: [String] {
    guard case .http(_, let endpoint) = kind else { return [] }
    return endpoint.reduce(into: []) { names, part in
      if case .parameter(let name) = part, !names.contains(name) { names.append(name) }
    }
  }
}
