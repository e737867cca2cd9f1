import Basics

/// One word of a line: `value`, `name=value` or `name:=JSON`.
struct Word: Equatable, CustomStringConvertible {
  enum Meaning {
    case text(String, isQuoted: Bool)
    /// Exact JSON, or a whole variable.
    case json(JSONValue)
    /// An input of a module that was left out.
    case absent
  }

  var name: String?
  var isExact = false
  /// As typed, with its quotes.
  var value: String

  var description: String { (name.map { $0 + (isExact ? ":=" : "=") } ?? "") + value }

  /// Quotes and brackets group only at the start of a value, so `don't` needs no care. This never fails, because it
  /// also reads half-typed lines.
  static func split(_ line: String) -> [Word] {
    var words = [Word]()
    var rest = Substring(line).unicodeScalars
    while true {
      rest = rest.drop(while: \.properties.isWhitespace)
      guard !rest.isEmpty else { return words }
      var word = Word(value: "")
      let head = rest.prefix { !$0.properties.isWhitespace && !"=\"'[{/".unicodeScalars.contains($0) }
      if head.contains(where: { !"!<>:".unicodeScalars.contains($0) }), rest[head.endIndex...].first == "=" {
        word.isExact = head.last == ":"
        word.name = String(head.dropLast(word.isExact ? 1 : 0))
        rest = rest[head.endIndex...].dropFirst()
      }
      let end = rest[endOfGroup(in: rest)...].prefix { !$0.properties.isWhitespace }.endIndex
      word.value = String(rest[..<end])
      words.append(word)
      rest = rest[end...]
    }
  }

  private static func endOfGroup(in text: Substring.UnicodeScalarView) -> String.Index {
    guard let first = text.first, "\"'[{".unicodeScalars.contains(first) else { return text.startIndex }
    var depth = 0
    var quote = Unicode.Scalar?.none
    var isEscaped = false
    for index in text.indices {
      switch text[index] {
      case _ where isEscaped: isEscaped = false
      case "\\" where quote == "\"": isEscaped = true
      case let scalar where quote != nil: if scalar == quote { quote = nil }
      case "\"": quote = "\""
      case "'" where depth == 0: quote = "'"
      case "[", "{": depth += 1
      case "]", "}": depth -= 1
      default: break
      }
      if depth == 0, quote == nil { return text.index(after: index) }
    }
    return text.endIndex
  }

  /// Text as a word's value that means just that text.
  static func spelling(_ text: String) -> String {
    let isPlain = !text.contains { $0.isWhitespace || "\"'$[{".contains($0) } && text == text.printable
    return isPlain ? text : JSONValue.string(text).terminalSafe.replacing("$", with: "\\$")
  }

  static func holdSecret(_ words: [Word]) -> Bool {
    words.contains(where: \.holdsSecret)
      || (words.count > 2 && words[0].value == ":set" && Word(name: words[1].value, value: words[2].value).holdsSecret)
  }

  var holdsSecret: Bool {
    if value.isEmpty || Variables.reference(at: value[...])?.rest.isEmpty == true { return false }
    let json = (try? JSONValue(parsing: literal)) ?? .string(literal)
    return name.map(NamedSecrets.isSecret) == true || NamedSecrets.masked(json) != json
  }

  /// The value without its quotes, however unfinished it is.
  var literal: String {
    let closings = ["", String(value.prefix(1))]
    return closings.lazy.compactMap { try? Word(value: value + $0).unquoted(nil) }.first ?? value
  }

  func meaning(_ variables: Variables) throws(ConsoleError) -> Meaning {
    if let (path, rest) = Variables.reference(at: value[...]), rest.isEmpty {
      return try variables.value(at: path).map(Meaning.json) ?? .absent
    }
    if isExact {
      do { return .json(try JSONValue(parsing: value.hasPrefix("'") ? literal : value)) } catch {
        throw ConsoleError("What follows ':=' must be JSON, such as 5, null or \"text\". \(error)")
      }
    }
    if value.hasPrefix("[") || value.hasPrefix("{") { return .text(value, isQuoted: false) }
    return .text(try unquoted(variables), isQuoted: value.hasPrefix("\"") || value.hasPrefix("'"))
  }

  /// The value where no type is known. Nil if it is absent.
  func json(_ variables: Variables) throws(ConsoleError) -> JSONValue? {
    switch try meaning(variables) {
    case .text(let text, let isQuoted): isQuoted ? .string(text) : (try? JSONValue(parsing: text)) ?? .string(text)
    case .json(let json): json
    case .absent: nil
    }
  }

  private func unquoted(_ variables: Variables?) throws(ConsoleError) -> String {
    var text = ""
    var rest = Substring(value).unicodeScalars
    var quote = rest.first == "\"" || rest.first == "'" ? rest.removeFirst() : nil
    while let scalar = rest.first {
      if scalar == "$", quote != "'", let variables, let (path, after) = Variables.reference(at: Substring(rest)) {
        text += try variables.value(at: path)?.plainText ?? ""
        rest = after.unicodeScalars
        continue
      }
      rest.removeFirst()
      if scalar == quote {
        quote = nil
      } else if scalar == "\\", quote == "\"" {
        text += Self.takeEscape(from: &rest)
      } else {
        text.unicodeScalars.append(scalar)
      }
    }
    guard quote == nil else { throw ConsoleError("A quote is not closed. End the value with \(value.prefix(1)).") }
    return text
  }

  /// JSON's escapes and `\$`. Any other backslash stands for itself.
  private static func takeEscape(from rest: inout Substring.UnicodeScalarView) -> String {
    if rest.first == "$" { return String(rest.removeFirst()) }
    let isSurrogate = ["ud8", "ud9", "uda", "udb"].contains(String(rest.prefix(3)).lowercased())
    let escape = rest.prefix(isSurrogate ? 11 : rest.first == "u" ? 5 : 1)
    guard let text = (try? JSONValue(parsing: "\"\\\(String(escape))\""))?.string else { return "\\" }
    rest = rest[escape.endIndex...]
    return text
  }
}

extension Word {
  init(name: String, json: JSONValue) {
    if let text = json.string {
      self.init(name: name, value: (try? JSONValue(parsing: text)) == nil ? Self.spelling(text) : "")
      if !value.isEmpty || text.isEmpty { return }
    }
    self.init(name: name, isExact: true, value: json.terminalSafe)
  }
}

extension [Word] {
  var line: String { map(\.description).joined(separator: " ") }
}

extension JSONValue {
  /// A string without its quotes, and anything else as JSON.
  var plainText: String { string ?? description }
}
