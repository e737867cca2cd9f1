import FoundationEssentials

/// How the values of one IDL type are written in JSON.
public struct WireType<Value>: Sendable {
  /// Reads a value from its JSON.
  public let decode: @Sendable (JSONValue) throws(JSONShapeError) -> Value
  /// Writes a value as JSON.
  public let encode: @Sendable (Value) -> JSONValue
}

extension WireType {
  fileprivate init(
    _ expected: String, read: @escaping @Sendable (JSONValue) -> Value?, write: @escaping @Sendable (Value) -> JSONValue
  ) {
    decode = { json throws(JSONShapeError) in
      guard let value = read(json) else {
        throw json == .null ? .missing(path: "") : .invalid(path: "", expected: expected)
      }
      return value
    }
    encode = write
  }

  /// An array of that type.
  public static func array<Element>(_ element: WireType<Element>) -> Self where Value == [Element] {
    Self { json throws(JSONShapeError) in
      guard let items = json.array else { throw .invalid(path: "", expected: "an array") }
      var values: [Element] = []
      for item in items {
        do throws(JSONShapeError) { values.append(try element.decode(item)) } catch {
          throw error.under(String(values.count))
        }
      }
      return values
    } encode: {
      .array($0.map(element.encode))
    }
  }

  /// An entry that is null is absent, as a field would be. Entries are written in the order of their keys.
  public static func map<Element>(_ element: WireType<Element>) -> Self where Value == [String: Element] {
    Self { json throws(JSONShapeError) in
      let entries = try FieldReader(json)
      var values: [String: Element] = [:]
      for (name, _) in json.object ?? [:] { values[name] = try entries.optional(name, element) }
      return values
    } encode: { values in
      var entries = FieldWriter()
      for name in values.keys.sorted() { entries.add(name, values[name], element) }
      return entries.json
    }
  }
}

extension JSONValue {
  /// Services often quote numbers, since JavaScript would round large ones.
  fileprivate var unquoted: JSONValue { string.flatMap { try? JSONValue(parsing: $0) } ?? self }

  fileprivate func exactInteger<Integer: BinaryInteger>() -> Integer? {
    switch unquoted {
    case .integer(let value): Integer(exactly: value)
    // Above 2^53, a double may already have been rounded.
    case .double(let value) where value.magnitude <= 0x1p53: Integer(exactly: value)
    default: nil
    }
  }
}

extension WireType<Bool> {
  /// True or false.
  public static var bool: Self {
    Self(
      "true or false", read: { $0.unquoted.bool ?? $0.integer.flatMap { [0: false, 1: true][$0] } },
      write: { .bool($0) })
  }
}

extension WireType<Int32> {
  /// A whole number of 32 bits.
  public static var int32: Self {
    Self("a whole number of 32 bits", read: { $0.exactInteger() }, write: { .integer(Int64($0)) })
  }
}

extension WireType<Int64> {
  /// A whole number of 64 bits.
  public static var int64: Self {
    Self("a whole number of 64 bits", read: { $0.exactInteger() }, write: { .integer($0) })
  }
}

extension WireType<Double> {
  /// Any number.
  public static var double: Self { Self("a number", read: { $0.unquoted.double }, write: { .double($0) }) }
}

extension WireType<String> {
  /// Text.
  public static var string: Self { Self("a string", read: { $0.string }, write: { .string($0) }) }
}

extension WireType<JSONValue> {
  /// Any JSON, as it is.
  public static var raw: Self { Self("JSON", read: { $0 }, write: { $0 }) }

  /// JSON inside a string.
  public static var rawstr: Self {
    Self(
      "a string that holds JSON", read: { $0.string.flatMap { try? JSONValue(parsing: $0) } },
      write: { .string($0.description) })
  }
}

extension WireType<Data> {
  /// Base64. The URL alphabet, line breaks and missing padding are read too.
  public static var binary: Self {
    Self("a string in Base64") { json in
      guard let text = json.string else { return nil }
      let standard = text.utf8.compactMap { byte -> UInt8? in
        switch Unicode.Scalar(byte) {
        case "\n", "\r": nil
        case "-": UInt8(ascii: "+")
        case "_": UInt8(ascii: "/")
        default: byte
        }
      }
      let padding = repeatElement(UInt8(ascii: "="), count: (4 - standard.count % 4) % 4)
      return Data(base64Encoded: Data(standard + padding))
    } write: {
      .string($0.base64EncodedString())
    }
  }
}

extension WireType<Date> {
  /// Milliseconds since 1970.
  public static var date: Self {
    Self("milliseconds since 1970") { json in
      json.unquoted.double.map { Date(timeIntervalSince1970: $0 / 1000) }
    } write: {
      .integer($0.epochMilliseconds)
    }
  }

  /// RFC 3339, written in UTC to the millisecond.
  public static var isodate: Self {
    Self("a date and time such as 2024-05-17T09:30:00Z") { json in
      guard let text = json.string?.uppercased(), text.utf8.count <= 40 else { return nil }
      let forms = [true, false].map { Date.ISO8601FormatStyle(includingFractionalSeconds: $0) }
      // The parser would turn 30 February into a day of March.
      let day = Date.ISO8601FormatStyle().year().month().day()
      guard (try? day.parse(String(text.prefix(10)))).map(day.format) == String(text.prefix(10)) else { return nil }
      return forms.lazy.compactMap { try? $0.parse(text) }.first
    } write: { date in
      let years1To9999: ClosedRange<Int64> = -62_135_596_800_000...253_402_300_799_999
      let milliseconds = date.epochMilliseconds.clamped(to: years1To9999)
      // The format cuts off what is below a millisecond, so aim at the middle of one.
      let middle = Date(timeIntervalSince1970: (Double(milliseconds) + 0.5) / 1000)
      return .string(Date.ISO8601FormatStyle(includingFractionalSeconds: milliseconds % 1000 != 0).format(middle))
    }
  }
}

extension WireType where Value: JSONCodable {
  /// A generated struct, as an object.
  public static var structure: Self {
    Self(decode: { json throws(JSONShapeError) in try Value(decoding: json) }, encode: { $0.encoded() })
  }
}

extension WireType where Value: RawRepresentable & CaseIterable & Sendable, Value.RawValue == String {
  /// A generated enum, as its raw value.
  public static var enumeration: Self {
    let choices = Value.allCases.map(\.rawValue.quoted).joined(separator: ", ")
    return Self(
      "one of \(choices)", read: { $0.string.flatMap { Value(rawValue: $0) } }, write: { .string($0.rawValue) })
  }
}

extension WireType where Value: RawRepresentable & CaseIterable & Sendable, Value.RawValue == Int {
  /// A generated enum, as its raw value.
  public static var enumeration: Self {
    let choices = Value.allCases.map { String($0.rawValue) }.joined(separator: ", ")
    return Self(
      "one of \(choices)", read: { $0.exactInteger().flatMap { Value(rawValue: $0) } },
      write: { JSONValue($0.rawValue) })
  }
}

extension Date {
  package var epochMilliseconds: Int64 {
    Int64(exactly: (timeIntervalSince1970 * 1000).rounded()) ?? (timeIntervalSince1970 < 0 ? .min : .max)
  }
}
