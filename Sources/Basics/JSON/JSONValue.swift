/// Any JSON value. Objects keep the order of their members.
public enum JSONValue: Sendable, Equatable {
  case null
  case bool(Bool)
  case integer(Int64)
  case double(Double)
  case string(String)
  case array([JSONValue])
  case object(JSONObject)

  /// An object's member. Nil if it has none of that name, or is no object.
  public subscript(name: String) -> JSONValue? { object?[name] }

  /// Nil unless it is true or false.
  public var bool: Bool? { if case .bool(let value) = self { value } else { nil } }
  /// Nil unless it is a string.
  public var string: String? { if case .string(let value) = self { value } else { nil } }
  /// Nil unless it is an array.
  public var array: [JSONValue]? { if case .array(let value) = self { value } else { nil } }
  /// Nil unless it is an object.
  public var object: JSONObject? { if case .object(let value) = self { value } else { nil } }

  /// Nil unless it is a whole number.
  public var integer: Int? {
    switch self {
    case .integer(let value): Int(exactly: value)
    case .double(let value): Int(exactly: value)
    default: nil
    }
  }

  /// Nil unless it is a number.
  public var double: Double? {
    switch self {
    case .integer(let value): Double(value)
    case .double(let value): value
    default: nil
    }
  }

  /// A number, or null.
  public init(_ value: Int?) { self = value.map { .integer(Int64($0)) } ?? .null }
  /// A string, or null.
  public init(_ value: String?) { self = value.map(JSONValue.string) ?? .null }

  package init(_ value: Double?, places: Int) { self = value.map { .double($0.rounded(places: places)) } ?? .null }
}

/// The members of a JSON object, in order.
public struct JSONObject: Sendable, Equatable, Sequence, ExpressibleByDictionaryLiteral {
  private var names: [String] = []
  private var values: [String: JSONValue] = [:]

  /// Keeps the literal's order.
  public init(dictionaryLiteral members: (String, JSONValue)...) {
    for (name, value) in members { self[name] = value }
  }

  /// A new member goes last, and nil removes one.
  public subscript(name: String) -> JSONValue? {
    get { values[name] }
    set {
      guard let newValue else {
        if values.removeValue(forKey: name) != nil { names.removeAll { $0 == name } }
        return
      }
      if values.updateValue(newValue, forKey: name) == nil { names.append(name) }
    }
  }

  /// Whether it has no members.
  public var isEmpty: Bool { names.isEmpty }

  /// Gives the members in order.
  public func makeIterator() -> some IteratorProtocol<(name: String, value: JSONValue)> {
    names.map { (name: $0, value: values[$0] ?? .null) }.makeIterator()
  }

  /// The order of members does not count.
  public static func == (left: JSONObject, right: JSONObject) -> Bool { left.values == right.values }
}

extension JSONValue: ExpressibleByBooleanLiteral, ExpressibleByIntegerLiteral, ExpressibleByFloatLiteral,
  ExpressibleByStringInterpolation, ExpressibleByArrayLiteral, ExpressibleByDictionaryLiteral
{
  /// True or false.
  public init(booleanLiteral value: Bool) { self = .bool(value) }
  /// A whole number.
  public init(integerLiteral value: Int64) { self = .integer(value) }
  /// A number.
  public init(floatLiteral value: Double) { self = .double(value) }
  /// A string.
  public init(stringLiteral value: String) { self = .string(value) }
  /// An array.
  public init(arrayLiteral values: JSONValue...) { self = .array(values) }

  /// An object, in the literal's order. For one with variables, see `init(object:)`.
  public init(dictionaryLiteral members: (String, JSONValue)...) {
    var object: JSONObject = [:]
    for (name, value) in members { object[name] = value }
    self = .object(object)
  }
}

extension JSONValue: CustomStringConvertible {
  /// The value as JSON on one line.
  public var description: String {
    switch self {
    case .null: "null"
    case .bool(let value): String(value)
    case .integer(let value): String(value)
    case .double(let value): value.isFinite ? value.description : "null"
    case .string(let value): Self.quote(value)
    case .array(let values): "[" + values.map(\.description).joined(separator: ",") + "]"
    case .object(let members): "{" + members.map { "\(Self.quote($0.name)):\($0.value)" }.joined(separator: ",") + "}"
    }
  }

  /// A line for each member. `spell` writes the names, and the values that hold no others.
  package func indentedLines(spelling spell: (JSONValue) -> String = \.description) -> [String] {
    let members = object?.map { (spell(.string($0.name)) + ": ", $0.value) } ?? array?.map { ("", $0) }
    guard let members, !members.isEmpty else { return [spell(self)] }
    let inner = members.enumerated().flatMap { index, member in
      var lines = member.1.indentedLines(spelling: spell)
      lines[0] = member.0 + lines[0]
      if index < members.count - 1 { lines[lines.count - 1] += "," }
      return lines.map { "  " + $0 }
    }
    return object == nil ? ["["] + inner + ["]"] : ["{"] + inner + ["}"]
  }

  private static func quote(_ text: String) -> String {
    var quoted = "\""
    for scalar in text.unicodeScalars {
      switch scalar {
      case "\"", "\\": quoted += "\\\(scalar)"
      case "\n": quoted += "\\n"
      case "\r": quoted += "\\r"
      case "\0"..<" ", "\u{7F}"..."\u{9F}": quoted += "\\u" + scalar.value.zeroPadded(to: 4, radix: 16)
      default: quoted.unicodeScalars.append(scalar)
      }
    }
    return quoted + "\""
  }
}
