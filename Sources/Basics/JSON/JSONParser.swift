/// Text that is not JSON.
public struct JSONSyntaxError: DescribedError, Equatable {
  /// From 1.
  public let line: Int
  /// From 1, in characters.
  public let column: Int
  /// What would have been right at that place.
  public let expected: String

  /// What went wrong, for a person to read.
  public var description: String { "The JSON is malformed at line \(line), column \(column): expected \(expected)." }
}

extension JSONValue {
  /// Reads RFC 8259 JSON, nested at most 64 deep. A byte order mark is ignored (section 8.1).
  public init(parsing text: String) throws(JSONSyntaxError) {
    var parser = JSONParser(bytes: Array(text.withoutByteOrderMark.utf8))
    self = try parser.document()
  }

  /// Also takes comments, and line ends inside strings, as Kurento's own files have.
  package init(parsingLeniently text: String) throws(JSONSyntaxError) {
    var parser = JSONParser(bytes: Array(text.withoutByteOrderMark.utf8), isLenient: true)
    self = try parser.document()
  }

  /// For files that people write. It refuses a repeated name, and gives the byte offset of every name and value, in
  /// the order of the text.
  package static func located(in bytes: [UInt8]) throws(JSONSyntaxError) -> (value: JSONValue, offsets: [Int]) {
    var parser = JSONParser(bytes: bytes, offsets: [])
    return (try parser.document(), parser.offsets ?? [])
  }
}

/// Where a byte is, as an editor counts: from 1, in characters, with any kind of line end.
package func lineAndColumn(of offset: Int, in bytes: [UInt8]) -> (line: Int, column: Int) {
  var line = 1
  var column = 1
  var followsReturn = false
  for byte in bytes.prefix(offset) {
    switch Unicode.Scalar(byte) {
    case "\n" where followsReturn: break
    case "\n", "\r":
      line += 1
      column = 1
    default: if !UTF8.isContinuation(byte) { column += 1 }
    }
    followsReturn = byte == UInt8(ascii: "\r")
  }
  return (line, column)
}

private struct JSONParser {
  static let maxDepth = 64

  let bytes: [UInt8]
  var position = 0
  var offsets: [Int]?
  var isLenient = false

  mutating func document() throws(JSONSyntaxError) -> JSONValue {
    let document = try value(depth: 0)
    skipSpace()
    guard position == bytes.count else { throw failure("the end of the text") }
    return document
  }

  private var next: UInt8? { position < bytes.count ? bytes[position] : nil }

  private mutating func value(depth: Int) throws(JSONSyntaxError) -> JSONValue {
    skipSpace()
    offsets?.append(position)
    if take("\"") { return .string(try restOfString()) }
    if take("{") { return .object(try restOfObject(depth: depth)) }
    if take("[") { return .array(try restOfArray(depth: depth)) }
    if take("true") { return true }
    if take("false") { return false }
    if take("null") { return .null }
    return try number()
  }

  private func checkDepth(_ depth: Int) throws(JSONSyntaxError) {
    guard depth < Self.maxDepth else { throw failure("at most \(Self.maxDepth) levels of nesting") }
  }

  private mutating func restOfObject(depth: Int) throws(JSONSyntaxError) -> JSONObject {
    try checkDepth(depth)
    var object: JSONObject = [:]
    if takeToken("}") { return object }
    repeat {
      guard takeToken("\"") else { throw failure("a name in double quotes") }
      let start = position - 1
      offsets?.append(start)
      let name = try restOfString()
      if offsets != nil, object[name] != nil {
        position = start
        throw failure("a name that this object does not have yet, and not \(name.quoted) again")
      }
      guard takeToken(":") else { throw failure("':'") }
      object[name] = try value(depth: depth + 1)
    } while takeToken(",")
    guard takeToken("}") else { throw failure("',' or '}'") }
    return object
  }

  private mutating func restOfArray(depth: Int) throws(JSONSyntaxError) -> [JSONValue] {
    try checkDepth(depth)
    var values: [JSONValue] = []
    if takeToken("]") { return values }
    repeat { values.append(try value(depth: depth + 1)) } while takeToken(",")
    guard takeToken("]") else { throw failure("',' or ']'") }
    return values
  }

  private mutating func restOfString() throws(JSONSyntaxError) -> String {
    var text: [UInt8] = []
    while let byte = next, byte >= UInt8(ascii: " ") || isLenient {
      position += 1
      switch byte {
      case UInt8(ascii: "\""): return String(decoding: text, as: UTF8.self)
      case UInt8(ascii: "\\"): text += String(try restOfEscape()).utf8
      default: text.append(byte)
      }
    }
    throw failure("a closing double quote")
  }

  private mutating func restOfEscape() throws(JSONSyntaxError) -> Unicode.Scalar {
    let simple: KeyValuePairs<String, Unicode.Scalar> = [
      "n": "\n", "r": "\r", "t": "\t", "\"": "\"", "\\": "\\", "/": "/", "b": "\u{8}", "f": "\u{C}",
    ]
    for (letter, scalar) in simple where take(letter) { return scalar }
    guard take("u") else { throw failure("an escape such as \\n, \\\\ or \\u00e9") }
    let unit = try codeUnit()
    let resume = position
    // A character above U+FFFF is escaped as a pair of surrogates.
    if (0xD800..<0xDC00).contains(unit), take("\\u"), case let low = try codeUnit(), (0xDC00..<0xE000).contains(low) {
      return Unicode.Scalar(0x10000 + (unit - 0xD800) << 10 + (low - 0xDC00)) ?? "\u{FFFD}"
    }
    position = resume
    return Unicode.Scalar(unit) ?? "\u{FFFD}"
  }

  private mutating func codeUnit() throws(JSONSyntaxError) -> UInt32 {
    var unit: UInt32 = 0
    for _ in 0..<4 {
      guard let digit = next.flatMap({ Character(Unicode.Scalar($0)).hexDigitValue }) else {
        throw failure("four hexadecimal digits")
      }
      unit = unit << 4 | UInt32(digit)
      position += 1
    }
    return unit
  }

  private mutating func number() throws(JSONSyntaxError) -> JSONValue {
    let start = position
    _ = take("-")
    guard take("0") || takeDigits() else { throw failure("a value") }
    if take("."), !takeDigits() { throw failure("a digit") }
    if take("e") || take("E") {
      _ = take("+") || take("-")
      guard takeDigits() else { throw failure("a digit") }
    }
    let text = String(decoding: bytes[start..<position], as: UTF8.self)
    if let whole = Int64(text) { return .integer(whole) }
    guard let number = Double(text), number.isFinite else { throw failure("a smaller number") }
    return .double(number)
  }

  private mutating func takeDigits() -> Bool {
    let start = position
    while let byte = next, (UInt8(ascii: "0")...UInt8(ascii: "9")).contains(byte) { position += 1 }
    return position > start
  }

  private mutating func skipSpace() {
    while let byte = next {
      switch Unicode.Scalar(byte) {
      case " ", "\n", "\r", "\t": position += 1
      case "/" where isLenient: guard skipComment() else { return }
      default: return
      }
    }
  }

  private mutating func skipComment() -> Bool {
    guard let end = take("//") ? "\n" : take("/*") ? "*/" : nil else { return false }
    while next != nil, !take(end) { position += 1 }
    return true
  }

  private mutating func takeToken(_ text: String) -> Bool {
    skipSpace()
    return take(text)
  }

  private mutating func take(_ text: String) -> Bool {
    guard bytes[position...].starts(with: text.utf8) else { return false }
    position += text.utf8.count
    return true
  }

  private func failure(_ expected: String) -> JSONSyntaxError {
    let (line, column) = lineAndColumn(of: position, in: bytes)
    return JSONSyntaxError(line: line, column: column, expected: expected)
  }
}
