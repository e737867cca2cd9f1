import Basics

/// A JSON value that knows where in its file it is.
struct Node {
  typealias Member = (name: String, key: Node, value: Node)

  let json: JSONValue
  private(set) var members: [Member] = []
  private(set) var items: [Node] = []
  private let file: SourceText
  private let offset: Int

  init(document bytes: [UInt8], path: String) throws(IDLError) {
    let file = try SourceText(bytes, path: path)
    do {
      let (json, offsets) = try JSONValue.located(in: file.bytes)
      var rest = offsets[...]
      self.init(json, in: file, offsets: &rest)
    } catch {
      throw file.explain(error)
    }
  }

  private init(_ json: JSONValue, in file: SourceText, offsets: inout ArraySlice<Int>) {
    self.json = json
    self.file = file
    offset = offsets.popFirst() ?? 0
    for item in json.array ?? [] { items.append(Node(item, in: file, offsets: &offsets)) }
    for (name, value) in json.object ?? [:] {
      members.append((name, Node(.string(name), in: file, offsets: &offsets), Node(value, in: file, offsets: &offsets)))
    }
  }

  /// Null counts as absent.
  subscript(name: String) -> Node? { members.first { $0.name == name && $0.value.json != .null }?.value }

  var fileText: String { String(decoding: file.bytes, as: UTF8.self) }

  func error(_ message: String) -> IDLError { file.error(at: offset, message) }

  func text(like example: String) throws(IDLError) -> String {
    guard let text = json.string, !text.trimmed.isEmpty else { throw mismatch("text, such as \"\(example)\"") }
    guard text == text.trimmed else {
      throw error("\(text.quoted) has spaces around it. Write \(text.trimmed.quoted).")
    }
    return text
  }

  func texts() throws(IDLError) -> [String] {
    let texts = items.compactMap(\.json.string)
    guard texts.count == json.array?.count else { throw mismatch("a list of strings") }
    return texts
  }

  func flag(_ name: String) throws(IDLError) -> Bool {
    guard let node = self[name] else { return false }
    guard let value = node.json.bool else { throw node.mismatch("true or false") }
    return value
  }

  /// The `description` member.
  func prose() throws(IDLError) -> String? {
    guard let node = self["description"] else { return nil }
    guard let text = node.json.string?.trimmed else { throw node.mismatch("the description as text") }
    return text.isEmpty ? nil : text
  }

  func mismatch(_ expected: String) -> IDLError {
    error("\(json.description.excerpt(60)) cannot stand here. Write \(expected).")
  }

  func refuseKeys(outside known: [String], note: String = "") throws(IDLError) {
    guard let (name, key, _) = members.first(where: { !known.contains($0.name) }) else { return }
    let list = "Use only " + known.map(\.quoted).joined(separator: ", ") + "." + note
    throw key.error("\(name.quoted) means nothing here. " + suggestion(for: name, among: known, otherwise: list))
  }
}
