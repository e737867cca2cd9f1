import Basics

/// A description has no type for a path, so a parameter's name has to tell.
enum PathParameters {
  private static let endings = ["source", "path", "file", "folder", "directory", "tlscert", "tlskey"]
  private static let names = ["out", "record"]

  static func includes(_ path: String) -> Bool {
    guard let name = path.split(separator: ".").last(where: { Int($0) == nil })?.lowercased() else { return false }
    return names.contains(name) || endings.contains(where: name.hasSuffix)
  }

  /// The daemon runs in another folder, so it needs whole paths. A colon marks a URL or a device.
  static func madeAbsolute(in params: JSONValue) -> JSONValue {
    guard var members = params.object else { return params }
    for (name, member) in members where includes(name) {
      func absolute(_ value: JSONValue) -> JSONValue {
        guard let text = value.string, !["", "test", "-"].contains(text),
          !text.contains(":") || LocalFile.exists(text)
        else {
          return value
        }
        return .string(LocalFile.absolute(text))
      }
      members[name] = member.array.map { .array($0.map(absolute)) } ?? absolute(member)
    }
    return .object(members)
  }
}
