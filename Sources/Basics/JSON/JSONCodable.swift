/// A struct that `peerd-gen` wrote. Its form on the wire does not depend on any coder's settings.
public protocol JSONCodable: Codable, Sendable, Equatable {
  init(decoding json: JSONValue) throws(JSONShapeError)
  /// The fields under their wire names, in the order of their description.
  func encoded() -> JSONValue
}

extension JSONCodable {
  /// Reads the fields as they are on the wire.
  public init(from decoder: any Decoder) throws { try self.init(decoding: JSONValue(from: decoder)) }
  /// Writes the fields as they are on the wire.
  public func encode(to encoder: any Encoder) throws { try encoded().encode(to: encoder) }
}

/// Reads a struct's fields. Null counts as absent, for the struct and for each field.
public struct FieldReader {
  private let members: JSONObject

  /// Throws unless the value is an object.
  public init(_ json: JSONValue) throws(JSONShapeError) {
    guard let members = json == .null ? [:] : json.object else { throw .invalid(path: "", expected: "an object") }
    self.members = members
  }

  /// Nil if the field is absent or null.
  public func optional<Value>(_ name: String, _ type: WireType<Value>) throws(JSONShapeError) -> Value? {
    guard let json = members[name], json != .null else { return nil }
    do { return try type.decode(json) } catch { throw error.under(name) }
  }

  /// Throws if the field is absent or null.
  public func required<Value>(_ name: String, _ type: WireType<Value>) throws(JSONShapeError) -> Value {
    guard let value = try optional(name, type) else { throw .missing(path: name) }
    return value
  }
}

/// Writes a struct's fields in order, and leaves out those that are nil.
public struct FieldWriter {
  private var members: JSONObject = [:]

  /// Starts with no fields.
  public init() {}

  /// The object so far.
  public var json: JSONValue { .object(members) }

  /// Adds a field, unless its value is nil.
  public mutating func add<Value>(_ name: String, _ value: Value?, _ type: WireType<Value>) {
    members[name] = value.map(type.encode)
  }
}

/// Lets a struct hold a value of its own type.
@propertyWrapper
public struct Indirect<Value: Sendable & Equatable>: Sendable, Equatable {
  private var box: [Value]

  /// Holds the value.
  public init(wrappedValue: Value) { box = [wrappedValue] }

  /// The value that it holds.
  public var wrappedValue: Value {
    get { box[0] }
    set { box[0] = newValue }
  }
}

extension JSONValue: Codable {
  private struct Key: CodingKey {
    let stringValue: String
    var intValue: Int? { nil }

    init(stringValue: String) { self.stringValue = stringValue }
    init?(intValue: Int) { nil }
  }

  /// A `Decoder` does not tell the order of an object's members, so they come sorted.
  public init(from decoder: any Decoder) throws {
    if let members = try? decoder.container(keyedBy: Key.self) {
      var object: JSONObject = [:]
      for key in members.allKeys.sorted(by: { $0.stringValue < $1.stringValue }) {
        object[key.stringValue] = try members.decode(JSONValue.self, forKey: key)
      }
      self = .object(object)
      return
    }
    let single = try decoder.singleValueContainer()
    if single.decodeNil() {
      self = .null
    } else if let value = try? single.decode(Bool.self) {
      self = .bool(value)
    } else if let value = try? single.decode(Int64.self) {
      self = .integer(value)
    } else if let value = try? single.decode(Double.self) {
      self = .double(value)
    } else if let value = try? single.decode(String.self) {
      self = .string(value)
    } else {
      self = .array(try single.decode([JSONValue].self))
    }
  }

  /// Writes the value to any encoder.
  public func encode(to encoder: any Encoder) throws {
    switch self {
    case .null: try Bool?.none.encode(to: encoder)
    case .bool(let value): try value.encode(to: encoder)
    case .integer(let value): try value.encode(to: encoder)
    case .double(let value): try value.encode(to: encoder)
    case .string(let value): try value.encode(to: encoder)
    case .array(let values): try values.encode(to: encoder)
    case .object(let object):
      var members = encoder.container(keyedBy: Key.self)
      for (name, value) in object { try members.encode(value, forKey: Key(stringValue: name)) }
    }
  }
}
