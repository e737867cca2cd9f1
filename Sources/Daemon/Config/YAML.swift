import Basics
import CSystem

package struct ConfigFault: Error, Sendable, Equatable {
  package let line: Int
  package let message: String
}

/// A YAML value. Every scalar stays text, so `no` and `007` are what they look like.
struct YAMLNode {
  typealias Entry = (key: String, line: Int, value: YAMLNode)

  enum Content {
    case nothing
    case text(String)
    case list([YAMLNode])
    case map([Entry])
  }

  let line: Int
  let content: Content

  init(line: Int, _ content: Content) {
    self.line = line
    self.content = content
  }

  /// libyaml reads UTF-8, and UTF-16 that has a byte order mark.
  init(parsing bytes: [UInt8]) throws(ConfigFault) { self = try YAMLReader(bytes).document() }
}

private final class YAMLReader {
  private static let maxDepth = 16
  /// Counted with aliases expanded.
  private static let maxNodes = 200_000

  private struct Event {
    var type: yaml_event_type_t
    var line: Int
    var anchor: String?
    var tag: String?
    var text = ""
    var isPlain = false
  }

  private let parser = UnsafeMutablePointer<yaml_parser_t>.allocate(capacity: 1)
  private let input: UnsafeMutableBufferPointer<UInt8>
  private var anchors: [String: (node: YAMLNode, size: Int)] = [:]
  private var count = 0

  init(_ bytes: [UInt8]) {
    input = .allocate(capacity: bytes.count + 1)
    _ = input.initialize(from: bytes + [0])
    yaml_parser_initialize(parser)
    yaml_parser_set_input_string(parser, input.baseAddress, bytes.count)
  }

  deinit {
    yaml_parser_delete(parser)
    parser.deallocate()
    input.deallocate()
  }

  func document() throws(ConfigFault) -> YAMLNode {
    var root = YAMLNode(line: 1, .nothing)
    while case let event = try next(), event.type != YAML_STREAM_END_EVENT {
      guard event.type == YAML_DOCUMENT_START_EVENT else { continue }
      let node = try node(from: try next(), depth: 0)
      if case .nothing = node.content { continue }
      guard case .nothing = root.content else {
        throw ConfigFault(line: event.line, message: "A second document starts here. Remove the '---'.")
      }
      root = node
    }
    return root
  }

  private func node(from event: Event, depth: Int) throws(ConfigFault) -> YAMLNode {
    func fault(_ message: String) -> ConfigFault { ConfigFault(line: event.line, message: message) }
    let before = count
    count += 1
    guard depth <= Self.maxDepth, count <= Self.maxNodes else {
      throw fault(
        "There are more than \(Self.maxDepth) levels or \(Self.maxNodes) values. Check that this is a config.")
    }
    guard event.tag == nil || event.tag == "tag:yaml.org,2002:str" else {
      throw fault("A value that starts with '!' is a YAML tag. Put it in quotes.")
    }
    let content: YAMLNode.Content
    switch event.type {
    case YAML_ALIAS_EVENT:
      guard let (node, size) = anchors[event.anchor ?? ""] else {
        throw fault("A value that starts with '*' names an anchor, and there is no such. Put it in quotes.")
      }
      count += size
      return node
    case YAML_SEQUENCE_START_EVENT:
      var items: [YAMLNode] = []
      while case let item = try next(), item.type != YAML_SEQUENCE_END_EVENT {
        items.append(try node(from: item, depth: depth + 1))
      }
      content = .list(items)
    case YAML_MAPPING_START_EVENT: content = .map(try entries(depth: depth + 1))
    default: content = event.isPlain && ["", "~", "null"].contains(event.text) ? .nothing : .text(event.text)
    }
    let node = YAMLNode(line: event.line, content)
    if let anchor = event.anchor { anchors[anchor] = (node, count - before) }
    return node
  }

  /// With those that `<<` merges in, unless the map has them itself.
  private func entries(depth: Int) throws(ConfigFault) -> [YAMLNode.Entry] {
    var own: [YAMLNode.Entry] = []
    var merged: [YAMLNode.Entry] = []
    while case let key = try next(), key.type != YAML_MAPPING_END_EVENT {
      guard key.type == YAML_SCALAR_EVENT else {
        throw ConfigFault(line: key.line, message: "A key has to be plain text. Put a value with braces in quotes.")
      }
      let value = try node(from: try next(), depth: depth)
      guard key.text == "<<", key.isPlain else {
        own.append((key.text, key.line, value))
        continue
      }
      let bases = if case .list(let items) = value.content { items } else { [value] }
      for base in bases {
        guard case .map(let entries) = base.content else {
          throw ConfigFault(
            line: key.line, message: "'<<' merges settings. Give it an alias of some, as in '<<: *common'.")
        }
        merged += entries
      }
    }
    var taken = Set(own.map(\.key.optionKey))
    return own + merged.filter { taken.insert($0.key.optionKey).inserted }
  }

  private func next() throws(ConfigFault) -> Event {
    var native = yaml_event_t()
    guard yaml_parser_parse(parser, &native) == 1 else { throw syntaxFault }
    defer { yaml_event_delete(&native) }
    func text(_ bytes: UnsafeMutablePointer<UInt8>?) -> String? { bytes.map { String(cString: $0) } }
    var event = Event(type: native.type, line: native.start_mark.line + 1)
    switch native.type {
    case YAML_ALIAS_EVENT: event.anchor = text(native.data.alias.anchor)
    case YAML_SEQUENCE_START_EVENT: event.anchor = text(native.data.sequence_start.anchor)
    case YAML_MAPPING_START_EVENT: event.anchor = text(native.data.mapping_start.anchor)
    case YAML_SCALAR_EVENT:
      let scalar = native.data.scalar
      event.anchor = text(scalar.anchor)
      event.tag = text(scalar.tag)
      event.isPlain = scalar.style == YAML_PLAIN_SCALAR_STYLE
      event.text = String(decoding: UnsafeBufferPointer(start: scalar.value, count: scalar.length), as: UTF8.self)
    default: break
    }
    return event
  }

  private var syntaxFault: ConfigFault {
    let state = parser.pointee
    let problem = state.problem.map { String(cString: $0) } ?? "it cannot be read"
    guard state.error != YAML_READER_ERROR else {
      let line = input.prefix(state.problem_offset).count { $0 == 0x0A } + 1
      return ConfigFault(line: line, message: "This is not text (\(problem)). Save the file as UTF-8.")
    }
    let isUnclosed = problem.hasSuffix("end of stream") && state.context != nil
    let index = isUnclosed ? state.context_mark.line : state.problem_mark.line
    let lines = input.split(separator: 0x0A, omittingEmptySubsequences: false).map {
      String(decoding: $0, as: UTF8.self)
    }
    // libyaml may stumble only on the next line.
    for number in [index, index - 1] where lines.indices.contains(number) {
      for (mark, name) in [("\t", "a tab"), ("\u{A0}", "a no-break space"), ("```", "Markdown's backticks")] {
        guard lines[number].firstRange(of: mark) != nil else { continue }
        return ConfigFault(line: number + 1, message: "YAML cannot take \(name) here. Use plain spaces.")
      }
    }
    return ConfigFault(
      line: index + 1,
      message: "This is not YAML (\(problem)). Check the indentation, and put values with punctuation in quotes.")
  }
}
