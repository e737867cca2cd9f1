import Basics
import CFFmpeg

/// Answers a server's challenge for a password: Digest (RFC 7616) or Basic (RFC 7617).
struct RTSPLogin {
  /// One WWW-Authenticate header.
  struct Challenge {
    let isDigest: Bool
    private(set) var fields: [String: String] = [:]

    /// Nil for another scheme.
    init?(_ header: String) {
      let scheme = header.prefix { $0 != " " }.lowercased()
      guard scheme == "digest" || scheme == "basic" else { return nil }
      isDigest = scheme == "digest"
      var isQuoted = false
      let pairs = header.dropFirst(scheme.count).split { character in
        if character == "\"" { isQuoted.toggle() }
        return character == "," && !isQuoted
      }
      for pair in pairs {
        let name = pair.prefix { $0 != "=" }
        fields[name.trimmed.lowercased()] = pair.dropFirst(name.count + 1).trimmed.filter { $0 != "\"" }
      }
    }

    var algorithm: String { fields["algorithm"] ?? "MD5" }
    fileprivate var isForSession: Bool { algorithm.uppercased().hasSuffix("-SESS") }
    fileprivate var hashName: String { String(algorithm.uppercased().dropLast(isForSession ? 5 : 0)) }
  }

  /// The strongest comes first, each with libavutil's name for it.
  private static let hashes = [("SHA-512-256", "SHA512/256"), ("SHA-256", "SHA256"), ("MD5", "MD5")]

  private let user: String
  private let password: String
  private let challenge: Challenge
  /// Nil for Basic.
  private let hash: String?
  private var requestCount = 0

  /// Takes the strongest challenge. Nil if none can be answered.
  init?(user: String, password: String, challenges: [Challenge]) {
    self.user = user
    self.password = password
    for (name, hash) in Self.hashes {
      guard let digest = challenges.first(where: { $0.isDigest && $0.hashName == name }) else { continue }
      challenge = digest
      self.hash = hash
      return
    }
    guard let basic = challenges.first(where: { !$0.isDigest }) else { return nil }
    challenge = basic
    hash = nil
  }

  /// FFmpeg looks only at the last Digest challenge, and knows only MD5.
  static func canFFmpegAnswer(_ challenges: [Challenge]) -> Bool {
    challenges.last(where: \.isDigest).map { ["MD5", "MD5-sess"].contains($0.algorithm) } ?? true
  }

  /// The value of the Authorization header.
  mutating func authorization(method: String, uri: String, clientNonce: String) -> String {
    guard hash != nil else { return "Basic " + Self.base64("\(user):\(password)") }
    let realm = challenge.fields["realm"] ?? ""
    let nonce = challenge.fields["nonce"] ?? ""
    var secret = digest(user, realm, password)
    if challenge.isForSession { secret = digest(secret, nonce, clientNonce) }
    var quoted = [("username", user), ("realm", realm), ("nonce", nonce), ("uri", uri)]
    var plain = challenge.fields["algorithm"].map { ["algorithm=\($0)"] } ?? []
    if challenge.fields["qop"]?.split(separator: ",").contains(where: { $0.trimmed == "auth" }) == true {
      requestCount += 1
      let count = requestCount.zeroPadded(to: 8, radix: 16)
      quoted.append(("response", digest(secret, nonce, count, clientNonce, "auth", digest(method, uri))))
      quoted.append(("cnonce", clientNonce))
      plain += ["qop=auth", "nc=\(count)"]
    } else {
      quoted.append(("response", digest(secret, nonce, digest(method, uri))))
    }
    if let opaque = challenge.fields["opaque"] { quoted.append(("opaque", opaque)) }
    return "Digest " + (quoted.map { "\($0)=\(Self.quote($1))" } + plain).joined(separator: ", ")
  }

  private func digest(_ parts: String...) -> String {
    var context: OpaquePointer?
    guard let hash, av_hash_alloc(&context, hash) >= 0 else { return "" }
    defer { av_hash_freep(&context) }
    let input = Array(parts.joined(separator: ":").utf8)
    var hex = [UInt8](repeating: 0, count: 2 * Int(AV_HASH_MAX_SIZE) + 1)
    av_hash_init(context)
    av_hash_update(context, input, input.count)
    av_hash_final_hex(context, &hex, Int32(hex.count))
    return String(decoding: hex.prefix { $0 != 0 }, as: UTF8.self)
  }

  private static func base64(_ text: String) -> String {
    var encoded = [CChar](repeating: 0, count: 2 * text.utf8.count + 8)
    av_base64_encode(&encoded, Int32(clamping: encoded.count), text, Int32(clamping: text.utf8.count))
    return String(decoding: encoded.prefix { $0 != 0 }.map(UInt8.init(bitPattern:)), as: UTF8.self)
  }

  private static func quote(_ text: String) -> String {
    "\"" + text.filter { !$0.isNewline }.map { $0 == "\"" || $0 == "\\" ? "\\\($0)" : "\($0)" }.joined() + "\""
  }
}
