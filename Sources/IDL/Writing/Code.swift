import Basics

/// Lines of Swift, laid out as swift-format leaves them: two spaces, and 120 columns.
struct Code {
  private static let width = 120

  private var lines: [String] = []
  private var indent = ""

  var text: String { lines.joined(separator: "\n") + "\n" }

  mutating func line(_ text: String) { lines.append(indent + text) }

  /// A blank line, except at the start of a block.
  mutating func gap() {
    if let last = lines.last, !last.isEmpty, !last.hasSuffix("{") { lines.append("") }
  }

  mutating func comment(_ text: String?, hanging: String = "") {
    for paragraph in text?.split(omittingEmptySubsequences: false, whereSeparator: \.isNewline) ?? [] {
      var current = "///"
      for word in paragraph.split(whereSeparator: \.isWhitespace).map(\.printable) {
        if current != "///", !fits(current + " " + word) {
          line(current)
          current = "///" + hanging
        }
        current += " " + word
      }
      line(current)
    }
  }

  /// `head(items)tail` on one line if it fits, and else with an item on each.
  mutating func list(_ head: String, _ items: [String], _ tail: String = "", brackets: (String, String) = ("(", ")")) {
    let whole = head + brackets.0 + items.joined(separator: ", ") + brackets.1 + tail
    if fits(whole) || items.isEmpty { return line(whole) }
    line(head + brackets.0)
    for (index, item) in items.enumerated() {
      let isBare = index == items.count - 1 && (brackets.1 == ")" || items.count == 1)
      line("  " + item + (isBare ? "" : ","))
    }
    line(brackets.1 + tail)
  }

  /// `target = head(items)tail`.
  mutating func assign(_ target: String, _ head: String, _ items: [String], _ tail: String = "") {
    if fits("\(target) = \(head)(") { return list("\(target) = \(head)", items, tail) }
    line(target + " =")
    indented { $0.list(head, items, tail) }
  }

  /// `target = value ?? fallback`.
  mutating func assign(_ target: String, _ value: String, orElse fallback: String) {
    let whole = "\(target) = \(value) ?? \(fallback)"
    for text in fits(whole) ? [whole] : [target + " =", "  " + value, "  ?? " + fallback] { line(text) }
  }

  /// A function's head, which opens a block if `tail` ends in a brace.
  mutating func signature(_ head: String, _ parameters: [String], _ tail: String) {
    guard parameters.isEmpty, !fits(head + "()" + tail) else { return list(head, parameters, tail) }
    let opens = tail.hasSuffix(" {")
    line(head + "()")
    line("  " + tail.dropLast(opens ? 2 : 0).trimmed)
    if opens { line("{") }
  }

  /// The body and the closing brace of the block that the last line opened.
  mutating func body(_ write: (inout Code) -> Void) {
    let opening = lines.count
    indented(write)
    if lines.count == opening { lines[opening - 1] += "}" } else { line("}") }
  }

  mutating func block(_ head: String, _ write: (inout Code) -> Void) {
    line(head + " {")
    body(write)
  }

  /// One case of a `switch`.
  mutating func branch(_ label: String, _ write: (inout Code) -> Void) {
    line(label + ":")
    indented(write)
  }

  private mutating func indented(_ write: (inout Code) -> Void) {
    indent += "  "
    write(&self)
    indent.removeLast(2)
  }

  private func fits(_ text: String) -> Bool { indent.count + text.count <= Self.width }
}

extension String {
  /// The text as it is written between the quotes of a Swift literal.
  var swiftEscaped: String {
    unicodeScalars.map { $0 == "\\" || $0 == "\"" ? "\\\($0)" : String($0).printable }.joined()
  }

  var swiftLiteral: String { "\"\(swiftEscaped)\"" }
}
