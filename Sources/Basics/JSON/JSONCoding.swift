import FoundationEssentials

extension JSONValue {
  /// The JSON that a value encodes to.
  public init(encoding value: some Encodable) throws {
    // `JSONEncoder` would shuffle the fields.
    if let value = value as? any JSONCodable {
      self = value.encoded()
    } else {
      try self.init(parsing: String(decoding: JSONEncoder().encode(value), as: UTF8.self))
    }
  }

  /// An object with variables in it, which a literal cannot have: `JSONValue(object: ["user": name, "count": count])`.
  public init(object members: KeyValuePairs<String, any Encodable & Sendable>) throws {
    var object: JSONObject = [:]
    for (name, value) in members { object[name] = try value as? JSONValue ?? JSONValue(encoding: value) }
    self = .object(object)
  }

  /// Decodes it. The error gives the path of what does not fit.
  public func decoded<Value: Decodable>(as _: Value.Type = Value.self) throws(JSONShapeError) -> Value {
    try decoded(as: Value.self, dates: .deferredToDate)
  }

  package func decoded<Value: Decodable>(as _: Value.Type, dates: JSONDecoder.DateDecodingStrategy)
    throws(JSONShapeError) -> Value
  {
    // A decoder would lose the order of the members of a `raw` field.
    if let generated = Value.self as? any JSONCodable.Type, let value = try generated.init(decoding: self) as? Value {
      return value
    }
    let decoder = JSONDecoder()
    decoder.dateDecodingStrategy = dates
    do {
      return try decoder.decode(Value.self, from: Data(description.utf8))
    } catch DecodingError.keyNotFound(let key, let context) {
      throw .missing(path: Self.path(context.codingPath + [key]))
    } catch DecodingError.valueNotFound(_, let context) {
      throw .missing(path: Self.path(context.codingPath))
    } catch DecodingError.typeMismatch(_, let context), DecodingError.dataCorrupted(let context) {
      throw .wrongType(path: Self.path(context.codingPath))
    } catch {
      throw error as? JSONShapeError ?? .wrongType(path: "")
    }
  }

  private static func path(_ keys: [any CodingKey]) -> String {
    keys.map { $0.intValue.map(String.init) ?? $0.stringValue }.joined(separator: ".")
  }
}

/// Well-formed JSON that is not what a message needs.
public enum JSONShapeError: DescribedError, Equatable {
  case missing(path: String)
  case wrongType(path: String)
  case invalid(path: String, expected: String)

  /// What went wrong, for a person to read.
  public var description: String {
    switch self {
    case .missing(let path): "\(path.isEmpty ? "The value" : path.quoted) is missing"
    case .wrongType(let path): "\(path.isEmpty ? "The value" : path.quoted) has the wrong type"
    case .invalid(let path, let expected): "\(path.isEmpty ? "The value" : path.quoted) must be \(expected)"
    }
  }

  /// The same fault, as seen from the object or array that holds the value under `name`.
  package func under(_ name: String) -> JSONShapeError {
    func joined(_ path: String) -> String { path.isEmpty ? name : name + "." + path }
    return switch self {
    case .missing(let path): .missing(path: joined(path))
    case .wrongType(let path): .wrongType(path: joined(path))
    case .invalid(let path, let expected): .invalid(path: joined(path), expected: expected)
    }
  }
}
