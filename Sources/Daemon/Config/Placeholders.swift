import Basics

/// Fills in `${env:NAME}`, `${file:PATH}` and `${credential:NAME}`, and masks what it filled in from then on.
struct Placeholders {
  private static let maxSecret = 8192

  /// Where relative paths start.
  let folder: String

  func fill(_ text: String) throws(DaemonError) -> String {
    var filled = ""
    var rest = text[...]
    while let opening = rest.firstRange(of: "${") {
      filled += rest[..<opening.lowerBound]
      rest = rest[opening.upperBound...]
      if filled.hasSuffix("$") {
        filled += "{"
        continue
      }
      guard let end = rest.firstIndex(of: "}") else { throw Self.malformed }
      var secret = try value(of: rest[..<end])
      rest = rest[end...].dropFirst()
      Secrets.add(secret)
      // A URL's user and password may hold any character.
      if filled.firstRange(of: "://") != nil, rest.prefix(while: { $0 != "/" }).contains("@") {
        secret = percentEncoded(secret)
        Secrets.add(secret)
      }
      filled += secret
    }
    return filled + rest
  }

  private static let malformed = DaemonError(
    .invalidParams, "Write ${env:NAME}, ${file:PATH} or ${credential:NAME}, or $${ for the characters themselves.")

  private func value(of reference: Substring) throws(DaemonError) -> String {
    let parts = reference.split(separator: ":", maxSplits: 1).map(\.trimmed)
    guard parts.count == 2 else { throw Self.malformed }
    switch parts[0].lowercased() {
    case "env":
      guard let value = environment(parts[1]) else {
        throw DaemonError(.invalidParams, "The environment variable \(parts[1].quoted) is empty or not set. Set it.")
      }
      return value
    case "file": return try contents(of: absolutePath(parts[1], from: folder))
    case "credential":
      return try contents(of: (environment("CREDENTIALS_DIRECTORY") ?? "/etc/credstore") + "/" + parts[1])
    default: throw Self.malformed
    }
  }

  private func contents(of path: String) throws(DaemonError) -> String {
    let bytes = try Files.read(path, limit: Self.maxSecret)
    guard let text = try? decodeText(bytes).trimmed, !text.isEmpty else {
      throw DaemonError(
        .invalidParams, "\(path.quoted) is empty, or is not UTF-8. Save the secret in it as plain text.")
    }
    return text
  }
}
