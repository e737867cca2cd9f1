import Basics
import FoundationEssentials
import IDL

/// The params that some words describe.
struct Arguments {
  private static let maxInlineFile = 2 << 20
  private static let deepestPath = 32

  private(set) var json: JSONValue
  /// A file that is too large for one message may go in pieces, if the method takes an offset.
  private(set) var upload: (field: String, file: LocalFile)?
  private let shape: Shape
  private var assigned: Set<[String]> = []

  init(_ words: [Word], as shape: Shape, variables: Variables) throws(ConsoleError) {
    self.shape = shape
    json = shape.element == nil ? [:] : []
    let takesPieces = Upload.field(of: shape) != nil && !words.contains { $0.name == "offset" }
    for word in words {
      guard let name = word.name else {
        let whole = try word.json(variables).flatMap { given in
          given.string.map { try? JSONValue(parsing: $0) } ?? given
        }
        guard words.count == 1, let whole, whole.object != nil || whole.array != nil else {
          let example = shape.fields?.first?.name.printable ?? "name"
          throw ConsoleError(
            "\(word.value.quoted) has no name. Write \(example)=VALUE, with quotes around a value that has spaces.")
        }
        json = whole
        continue
      }
      try assign(try word.meaning(variables), to: name, isExact: word.isExact, takesPieces: takesPieces)
    }
  }

  private mutating func assign(_ meaning: Word.Meaning, to name: String, isExact: Bool, takesPieces: Bool)
    throws(ConsoleError)
  {
    guard name.count(where: { $0 == "." }) < Self.deepestPath else {
      throw ConsoleError("\(name.quoted) goes more than \(Self.deepestPath) deep. Write its value as JSON.")
    }
    var (steps, target) = shape.resolve(name)
    // A value that is not a whole array adds to one, so a name can be repeated.
    if let element = target.element, !meaning.isWholeArray, !isExact {
      steps.append(String(json.member(at: name)?.array?.count ?? 0))
      target = element
    }
    let value: JSONValue
    switch meaning {
    case .absent: return
    // A variable takes the parameter's type where it can, as its text would.
    case .json(let given)
    where !isExact && target.type == .scalar(.string) && (given.double != nil || given.bool != nil):
      value = .string(given.description)
    case .json(.string(let text)) where !isExact && target.type != .scalar(.raw) && !target.isBinary:
      value = target.value(of: text, isQuoted: true)
    case .json(let exact): value = exact
    // An SDP never starts with an at sign, as other text may.
    case .text(let text, isQuoted: false) where text.hasPrefix("@") && name.lowercased().contains("sdp"):
      value = .string(try LocalFile.text(of: String(text.dropFirst())))
    case .text(let text, let isQuoted) where !target.isBinary || text.isEmpty:
      value = target.value(of: text, isQuoted: isQuoted)
    case .text(let text, _):
      let path = LocalFile.exists(text) ? text : String(text.trimmingPrefix("@"))
      if takesPieces, steps.count == 1, upload == nil {
        upload = (name, try LocalFile.reading(path) { $0 })
        value = ""
      } else {
        let bytes = try LocalFile.reading(path) { try $0.contents(atMost: Self.maxInlineFile) }
        value = .string(Data(bytes).base64EncodedString())
      }
    }
    guard assigned.insert(steps).inserted else { throw ConsoleError("\(name.quoted) is given twice. Keep one.") }
    json = try Self.placing(value, at: steps[...], in: json, as: shape, name: name)
  }

  private static func placing(
    _ value: JSONValue, at steps: ArraySlice<String>, in container: JSONValue?, as shape: Shape, name: String
  ) throws(ConsoleError) -> JSONValue {
    guard let step = steps.first else { return value }
    func inner(_ present: JSONValue?) throws(ConsoleError) -> JSONValue {
      try placing(value, at: steps.dropFirst(), in: present, as: shape.child(step), name: name)
    }
    guard shape.element != nil || container?.array != nil || (!shape.isComposite && container == nil && step == "0")
    else {
      var members = container?.object ?? [:]
      members[step] = try inner(members[step])
      return .object(members)
    }
    var items = container?.array ?? []
    guard let position = Int(step), (0...items.count).contains(position) else {
      throw ConsoleError(
        "In \(name.quoted), \(step.quoted) stands for a place in an array. The next is \(items.count).")
    }
    if position == items.count { items.append(try inner(nil)) } else { items[position] = try inner(items[position]) }
    return .array(items)
  }
}

extension Word.Meaning {
  fileprivate var isWholeArray: Bool {
    switch self {
    case .text(let text, let isQuoted): text.isEmpty || (!isQuoted && text.hasPrefix("["))
    case .json(let value): value.array != nil || value == .null
    case .absent: true
    }
  }
}
