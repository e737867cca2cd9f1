import Basics

/// Keeps secrets out of the log and of every file that the console writes. It knows them by their names.
enum NamedSecrets {
  private static let mask = "***"
  private static let endings = ["token", "password", "passphrase", "secret", "credential", "apikey", "authorization"]
  /// Secret in a URL's query, and too common elsewhere.
  private static let shortNames = ["key", "auth", "jwt", "pass", "pwd", "sig", "signature"]

  static func isSecret(name: some StringProtocol) -> Bool {
    name.split(separator: ".").contains { part in
      let letters = part.suffix(32).lowercased().filter(\.isLetter)
      return endings.contains { letters.hasSuffix($0) || letters.hasSuffix($0 + "s") }
    }
  }

  static func masked(_ value: JSONValue) -> JSONValue {
    switch value {
    case .string(let text): return .string(masked(text))
    case .array(let items): return .array(items.map(masked))
    case .object(var members):
      for (name, member) in members {
        members[name] = isSecret(name: name) && member != "" && member != .null ? .string(mask) : masked(member)
      }
      return .object(members)
    default: return value
    }
  }

  /// Hides the login of each URL in the text, and the secrets in its query.
  static func masked(_ text: String) -> String {
    guard text.utf8.contains(where: { $0 == UInt8(ascii: "@") || $0 == UInt8(ascii: "?") }) else { return text }
    return text.split(separator: " ", omittingEmptySubsequences: false).map(maskedURL).joined(separator: " ")
  }

  private static func maskedURL(_ word: Substring) -> String {
    guard let start = ["://", "turn:", "turns:"].lazy.compactMap({ word.firstRange(of: $0) }).first?.upperBound else {
      return String(word)
    }
    let loginEnd = word[start...].lastIndex(of: "@").flatMap { at in
      word[start..<at].contains(":") || !word[start..<at].contains("/") ? at : nil
    }
    let address = word[(loginEnd ?? start)...].prefix { $0 != "?" }
    let query = word[address.endIndex...].split(separator: "&", omittingEmptySubsequences: false).map { pair in
      let name = pair.prefix { $0 != "=" }
      let isShortName = shortNames.contains(name.trimmingPrefix("?").lowercased())
      return isShortName || isSecret(name: name) ? name + "=" + mask : pair
    }
    let maskedQuery: String = query.joined(separator: "&")
    return "\(word[..<start])\(loginEnd == nil ? "" : mask)\(address)\(maskedQuery)"
  }
}
