import Basics

/// A file's text in UTF-8, however it was saved.
final class SourceText {
  let path: String
  let bytes: [UInt8]

  init(_ saved: [UInt8], path: String) throws(IDLError) {
    self.path = path
    do {
      bytes = Array(try decodeText(Self.missingMark(of: saved) + saved).utf8)
    } catch .notText {
      let repaired = String(decoding: saved, as: UTF8.self)
      let valid = zip(saved, repaired.utf8).prefix { $0 == $1 }.map(\.0)
      let before = Array(String(decoding: valid, as: UTF8.self).withoutByteOrderMark.utf8)
      let (line, column) = lineAndColumn(of: before.count, in: before)
      throw IDLError(
        path: path, place: .init(line: line, column: column),
        message: "This character is not UTF-8, and the file does not say what it is. Save the file as UTF-8.")
    } catch {
      throw IDLError(path: path, place: nil, message: "The file cannot be decoded (\(error)). Fix that, and try again.")
    }
  }

  /// JSON starts with an ASCII character, so a zero beside it means UTF-16 that was saved with no byte order mark.
  private static func missingMark(of saved: [UInt8]) -> [UInt8] {
    switch saved.prefix(2).firstIndex(of: 0) {
    case 0: [0xFE, 0xFF]
    case 1: [0xFF, 0xFE]
    default: []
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
