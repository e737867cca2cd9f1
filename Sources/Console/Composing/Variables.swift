import Basics

/// The values behind `$name`, `$name.member.0` and `${name}`.
struct Variables {
  var values: JSONObject = [:]
  /// The inputs of a module, which may have been left out.
  var optional: Set<String> = []

  /// The path that the text starts with, and what follows it.
  static func reference(at text: Substring) -> (path: Substring, rest: Substring)? {
    if text.hasPrefix("${"), let end = text.firstIndex(of: "}") {
      return (text[..<end].dropFirst(2), text[end...].dropFirst())
    }
    guard text.first == "$", text.dropFirst().first?.isLetter == true else { return nil }
    var path = text.dropFirst().prefix { $0.isLetter || $0.isNumber || $0 == "_" || $0 == "." }
    while path.last == "." { path.removeLast() }
    return (path, text[path.endIndex...])
  }

  static func check(name: String) throws(ConsoleError) {
    guard name.first?.isLetter == true, name.allSatisfy({ $0.isLetter || $0.isNumber || $0 == "_" }), name != "env"
    else { throw ConsoleError("\(name.quoted) cannot name a variable. Use letters and digits, such as job1.") }
  }

  /// Nil for an input that was left out.
  func value(at path: Substring) throws(ConsoleError) -> JSONValue? {
    let name = String(path.prefix { $0 != "." })
    let rest = String(path.dropFirst(name.count + 1))
    if name == "env" {
      guard let text = environment(rest) else { throw ConsoleError("The environment has no \(rest.quoted). Set it.") }
      return .string(text)
    }
    guard let root = values[name] else {
      if optional.contains(name) { return nil }
      let fix = hint(for: name, among: values.map(\.name), otherwise: "For a dollar sign, use single quotes.")
      throw ConsoleError("There is no variable \(name.quoted). \(fix)")
    }
    guard let value = root.member(at: rest) else {
      throw ConsoleError("$\(name) has no \(rest.quoted). It is \(NamedSecrets.masked(root).description.excerpt(200)).")
    }
    return value
  }
}

extension JSONValue {
  /// Follows names and positions that are joined by dots. An array also has a `count`.
  func member(at path: String) -> JSONValue? {
    path.split(separator: ".").reduce(Optional(self)) { value, step in
      guard let items = value?.array else { return value?[String(step)] }
      return step == "count"
        ? JSONValue(items.count) : Int(step).flatMap { items.indices.contains($0) ? items[$0] : nil }
    }
  }
}
