import Synchronization

/// Texts that no log or error message may show.
package enum Secrets {
  package static let standIn = "***"
  /// Shorter ones would match ordinary words.
  private static let minLength = 4
  private static let maxCount = 1024
  private static let minTokenLength = 16
  private static let known = Mutex<[String]>([])

  package static func add(_ secret: String) {
    guard secret.count >= minLength else { return }
    known.withLock { known in
      if !known.contains(secret) { known = known.suffix(maxCount - 1) + [secret] }
    }
  }

  fileprivate static func looksRandom(_ text: String) -> Bool {
    text.count >= minTokenLength && text.allSatisfy { $0.isLetter || $0.isNumber }
  }

  package static func mask(_ text: String) -> String {
    known.withLock { $0 }.sorted { $0.count > $1.count }.reduce(text) { text, secret in
      text.split(separator: secret, omittingEmptySubsequences: false).joined(separator: standIn)
    }
  }
}

/// A URL or a command, fit for a message. It works on malformed URLs too.
///
/// The credentials and the query are left out. So is what cameras and servers take for a password in the path: all
/// that follows an equals sign, an RTMP stream's key, and a camera's random token. Of a command, the program is kept.
package func withoutSecrets(_ url: String) -> String {
  if url.hasPrefix("exec:") { return "exec:" + url.dropFirst("exec:".count).trimmed.prefix { !$0.isWhitespace } }
  let parts = URLParts(url, suspectingPassword: true)
  guard !parts.scheme.isEmpty else {
    let start = url.firstRange(of: "://")?.upperBound ?? url.startIndex
    let host = url[start...].lastIndex(of: "@").map(url.index(after:)) ?? start
    return String(url[..<start] + url[host...].prefix { $0 != "?" })
  }
  let path = parts.rest.prefix { $0 != "?" && $0 != "#" }
  var segments = path.prefix { $0 != "=" }.split(separator: "/", omittingEmptySubsequences: false).map(String.init)
  if path.contains("=") { segments[segments.count - 1] += "=" + Secrets.standIn }
  if parts.scheme.hasPrefix("rtmp"), segments.count > 2 { segments = segments.prefix(2) + [Secrets.standIn] }
  if parts.scheme.hasPrefix("rt") { segments = segments.map { Secrets.looksRandom($0) ? Secrets.standIn : $0 } }
  let shownPath: String = segments.joined(separator: "/")
  return "\(url.prefix(parts.scheme.count + 3))\(parts.host)\(shownPath)"
}
