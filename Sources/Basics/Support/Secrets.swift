import Synchronization

/// Texts that no log or error message may show.
package enum Secrets {
  package static let standIn = "***"
  /// Shorter ones would match ordinary words.
  private static let shortest = 4
  private static let most = 1024
  private static let known = Mutex<[String]>([])

  package static func add(_ secret: String) {
    guard secret.count >= shortest else { return }
    known.withLock { known in
      if !known.contains(secret) { known = known.suffix(most - 1) + [secret] }
    }
  }

  package static func mask(_ text: String) -> String {
    known.withLock { $0 }.sorted { $0.count > $1.count }.reduce(text) { text, secret in
      text.split(separator: secret, omittingEmptySubsequences: false).joined(separator: standIn)
    }
  }
}
