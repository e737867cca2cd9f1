import Basics

extension Generator {
  /// An enum that holds each description's text, for programs that read descriptions at run time.
  package func embeddingFile(named name: String) -> File {
    var code = Code()
    code.line("// \(Self.mark). Change the descriptions, and generate again.")
    code.line("// swift-format-ignore-file")
    code.gap()
    code.block("\(access)enum \(name)") { code in
      code.line("/// The text of each description, by the name of its file.")
      code.line("\(access)static let all: [String: String] = [")
      for interface in catalog.interfaces {
        var fence = "#"
        while interface.text.unicodeScalars.contains(fence.unicodeScalars) { fence += "#" }
        code.line("  \(interface.fileName.swiftLiteral): \(fence)\"\"\"")
        for line in interface.text.split(whereSeparator: { $0 == "\n" || $0 == "\r" || $0 == "\r\n" }) {
          // The one character that JSON allows, and Swift source does not.
          code.line("    " + line.replacing("\u{7F}", with: "\\u007f"))
        }
        code.line("    \"\"\"\(fence),")
      }
      code.line("]")
    }
    return (name + ".swift", code.text)
  }
}
