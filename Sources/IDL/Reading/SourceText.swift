import Basics

/// A file's text in UTF-8, however it was saved.
final class SourceText {
  let path: String
  private(set) var bytes: [UInt8]

  init(_ saved: [UInt8], path: String) throws(IDLError) {
    (self.path, bytes) = (path, saved)
    let start = Array(saved.prefix(2))
    // JSON starts with an ASCII character, so a zero beside it marks UTF-16 even without a byte order mark.
    if start.count == 2, start.contains(0) || start == [0xFF, 0xFE] || start == [0xFE, 0xFF] {
      let high = start[0] == 0 || start[0] == 0xFE ? 0 : 1
      let units = stride(from: 0, to: saved.count - 1, by: 2).map {
        UInt16(saved[$0 + high]) << 8 | UInt16(saved[$0 + 1 - high])
      }
      bytes = Array(String(decoding: units, as: UTF16.self).utf8)
    }
    if bytes.starts(with: "\u{FEFF}".utf8) { bytes.removeFirst(3) }
    let repaired = Array(String(decoding: bytes, as: UTF8.self).utf8)
    guard repaired == bytes else {
      throw error(
        at: zip(bytes, repaired).prefix { $0 == $1 }.count,
        "This character is not UTF-8, and the file does not say what it is. Save the file as UTF-8.")
    }
  }

  func error(at offset: Int, _ message: String) -> IDLError {
    let (line, column) = lineAndColumn(of: offset, in: bytes)
    return IDLError(path: path, place: .init(line: line, column: column), message: message)
  }

  func explain(_ fault: JSONSyntaxError) -> IDLError {
    let lines = String(decoding: bytes, as: UTF8.self).split(omittingEmptySubsequences: false) {
      $0 == "\n" || $0 == "\r" || $0 == "\r\n"
    }
    let found = lines.dropFirst(fault.line - 1).first?.unicodeScalars.dropFirst(fault.column - 1).first
    let wantsMore = fault.expected == "a value" || fault.expected == "a name in double quotes"
    let fix =
      switch found {
      case "/", "#": "JSON has no comments: put the text in a \"description\"."
      case "]" where wantsMore, "}" where wantsMore: "Remove the comma before this, or add what is missing."
      case "'", "“", "”", "‘", "’": "Use straight double quotes."
      case "\"" where fault.expected.hasPrefix("','"), "{" where fault.expected.hasPrefix("','"):
        "Add a comma before this."
      case "\"" where fault.expected.hasSuffix("again"): "Remove or rename one of the two."
      case let scalar? where !scalar.isASCII: "Remove the character U+\(scalar.value.zeroPadded(to: 4, radix: 16))."
      case "`": "Remove the Markdown around the JSON."
      case nil where bytes.allSatisfy({ $0 <= 0x20 }): "The file is empty. Start it with {\"iface\": []}."
      case .some where wantsMore: "Put text in double quotes, and write a number in digits."
      default: "Write that here."
      }
    return IDLError(
      path: path, place: .init(line: fault.line, column: fault.column),
      message: "The JSON is malformed: expected \(fault.expected). \(fix)")
  }
}
