/// Hands out the names of one Swift scope's members, each once.
struct MemberNames {
  private static let keywords = Set(
    """
    any as associatedtype async await borrowing break case catch class consume consuming continue copy default defer \
    deinit discard do each else enum extension fallthrough false fileprivate for func guard if import in internal is \
    isolated nil nonisolated operator precedencegroup private protocol public repeat rethrows return sending some \
    static struct subscript super switch throw throws true try typealias unsafe where while
    """.split(separator: " ").map(String.init))
  /// Backticks do not make these usable everywhere.
  private static let unusable: Set = ["self", "init", "inout", "let", "var", ""]

  private let reserved: Set<String>
  private var taken: Set<String> = []

  /// `reserved` are the names that generated code itself needs in the scope.
  init(reserving reserved: Set<String> = []) { self.reserved = reserved }

  /// A name that is taken gets the qualifier before it, or else a number.
  mutating func claim(_ wireName: String, qualifier: String = "") -> SwiftName {
    var name = wireName.lowerCamel
    if Self.unusable.contains(name) || reserved.contains(name) || name.first?.isNumber == true {
      name = "the" + (name.isEmpty ? "Value" : name.upperCamel)
    }
    if taken.contains(name), qualifier.lowerCamel.first?.isLetter == true {
      name = qualifier.lowerCamel + wireName.upperCamel
    }
    name = name.unique { taken.contains($0) || reserved.contains($0) }
    taken.insert(name)
    return SwiftName(label: name, description: Self.keywords.contains(name) ? "`\(name)`" : name)
  }
}

struct SwiftName: CustomStringConvertible {
  /// For an argument list, where Swift warns of needless backticks.
  let label: String
  let description: String
}

/// The Swift name of every type in a catalog, and of what is generated for each interface.
struct TypeNames {
  /// A type with one of these names would not compile, or would hide one that generated code uses.
  private static let reserved = Set(
    """
    Any AnyObject Array Basics Bool CallTransport CaseIterable Codable Data Date Decodable Decoder Dictionary \
    DispatchError Double Encodable Encoder Equatable Error FieldReader FieldWriter Foundation FoundationEssentials \
    Hashable Hasher Indirect Int Int32 Int64 JSONCodable JSONObject JSONShapeError JSONValue Optional Protocol \
    RawValue AllCases RemoteCall Self Sendable String Swift Type Void WireType
    """.split(separator: " ").map(String.init))

  private(set) var types: [String: String] = [:]
  private(set) var interfaces: [String: (file: String, client: String, server: String, notification: String)] = [:]

  init(_ catalog: Catalog, prefix: String) {
    var taken = Self.reserved
    func prefixed(_ name: String) -> String {
      let camel = name.upperCamel
      let whole = camel.hasPrefix(prefix) ? camel : prefix + camel
      return whole.first?.isLetter == true ? whole : "The" + whole
    }
    func claim(_ name: String, orWith suffix: String) -> String {
      let free = (taken.contains(name) ? name + suffix : name).unique(where: taken.contains)
      taken.insert(free)
      return free
    }
    // The names that people chose come first, so that they are the last to be altered.
    let all = catalog.interfaces.flatMap(\.typeNames).compactMap { catalog.types[$0] }
    for type in all.filter({ !$0.isInPlace }) + all.filter(\.isInPlace) {
      types[type.name] = claim(prefixed(type.name), orWith: "Model")
    }
    var files: Set<String> = []
    for interface in catalog.interfaces {
      let name = prefixed(interface.name)
      let file = name.unique(where: files.contains)
      files.insert(file)
      interfaces[interface.name] = (
        file, claim(name, orWith: "Client"), claim(name + "Server", orWith: "Protocol"),
        claim(name + "Notification", orWith: "Message")
      )
    }
  }
}
