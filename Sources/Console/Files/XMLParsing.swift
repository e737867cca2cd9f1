import CExpat
import IDL

extension XMLElement {
  /// Expat fetches no external entity, and bounds how far internal ones expand.
  init(parsing text: String, path: String) throws(ConsoleError) {
    let parser = XML_ParserCreate("UTF-8")
    defer { XML_ParserFree(parser) }
    let tree = TreeBuilder()
    XML_SetUserData(parser, Unmanaged.passUnretained(tree).toOpaque())
    XML_SetStartElementHandler(parser) { TreeBuilder.of($0).open($1, attributes: $2) }
    XML_SetEndElementHandler(parser) { data, _ in TreeBuilder.of(data).close() }
    XML_SetCharacterDataHandler(parser) { TreeBuilder.of($0).add(UnsafeRawBufferPointer(start: $1, count: Int($2))) }
    guard XML_Parse(parser, text, Int32(text.utf8.count), 1) == XML_STATUS_OK, let root = tree.root else {
      let cause = XML_ErrorString(XML_GetErrorCode(parser)).map { String(cString: $0) } ?? "it is empty"
      let (line, column) = (XML_GetCurrentLineNumber64(parser), XML_GetCurrentColumnNumber64(parser) + 1)
      let place = "\(path.printable):\(line):\(column)"
      throw ConsoleError("\(place): error: The XML is malformed (\(cause)). Correct it there.")
    }
    self = root
  }
}

private final class TreeBuilder {
  /// Descriptions go four deep. What lies much deeper is passed over, since freeing it would recurse as far.
  private static let maxDepth = 32

  private(set) var root: XMLElement?
  private var opened: [XMLElement] = []
  private var depth = 0

  static func of(_ data: UnsafeMutableRawPointer?) -> TreeBuilder { Unmanaged.fromOpaque(data!).takeUnretainedValue() }

  /// `attributes` has names and values in turn, and then a null.
  func open(_ name: UnsafePointer<CChar>?, attributes list: UnsafeMutablePointer<UnsafePointer<CChar>?>?) {
    depth += 1
    guard depth <= Self.maxDepth, let name, var list else { return }
    var attributes: [String: String] = [:]
    while let key = list[0], let value = list[1] {
      attributes[String(cString: key)] = String(cString: value)
      list += 2
    }
    opened.append(XMLElement(name: String(cString: name), attributes: attributes))
  }

  func add(_ text: UnsafeRawBufferPointer) {
    if depth == opened.count, depth > 0 { opened[depth - 1].text += String(decoding: text, as: UTF8.self) }
  }

  func close() {
    depth -= 1
    guard depth < opened.count, let element = opened.popLast() else { return }
    if opened.isEmpty { root = element } else { opened[depth - 1].children.append(element) }
  }
}
