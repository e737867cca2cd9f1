import Basics
import FoundationEssentials
import PeerRuntime

/// Signs and reads access tokens: JSON Web Tokens (RFC 7519) under HS256.
public struct TokenSecret: Sendable {
  /// RFC 7518 §3.2 asks for as many bytes as the hash has.
  package static let minSafeBytes = 32
  private static let maxTokenBytes = 4096
  private static let header: JSONValue = ["alg": "HS256", "typ": "JWT"]
  /// Up to the year 5138. A later time is likely to be in milliseconds.
  private static let times = 0.0...1e11

  private let key: [UInt8]

  /// The key is the text's UTF-8, which should have 32 bytes or more.
  public init(_ text: String) { key = Array(text.utf8) }

  package var isWeak: Bool { key.count < Self.minSafeBytes }

  /// A token that allows what the grant says, from now until its lifetime is over.
  public func makeToken(for grant: Grant, validFor lifetime: Duration) -> String {
    var claims: JSONObject = [:]
    claims["room"] = grant.room.map(JSONValue.string)
    claims["user"] = grant.user.map(JSONValue.string)
    claims["can"] = .array(grant.rights.names.map(JSONValue.string))
    claims["exp"] = .integer(Int64((wallClockTime() + lifetime).inSeconds.rounded(.up)))
    return sign(claims: Array(JSONValue.object(claims).description.utf8))
  }

  func sign(claims: [UInt8]) -> String {
    let signed = Self.base64URL(Array(Self.header.description.utf8)) + "." + Self.base64URL(claims)
    return signed + "." + signature(of: signed)
  }

  /// `now` is time since 1970. Nothing in a token is read before its signature holds.
  package func grant(in token: String, at now: Duration) throws(AccessError) -> Grant {
    let parts = token.split(separator: ".", omittingEmptySubsequences: false)
    guard parts.count == 3, token.utf8.count <= Self.maxTokenBytes else {
      throw .malformedToken(reason: "it is not a JSON Web Token")
    }
    guard isSameSecret(String(parts[2]), signature(of: "\(parts[0]).\(parts[1])")) else { throw .wrongSignature }
    guard Self.json(parts[0])?["alg"] == "HS256", let claims = Self.json(parts[1]) else {
      throw .malformedToken(reason: "it is not a JSON Web Token under HS256")
    }
    var grant = Grant(can: try Self.rights(in: claims), room: try Self.name("room", in: claims))
    grant.user = try Self.name("user", in: claims)
    guard let expiry = try Self.time("exp", in: claims) else { throw .malformedToken(reason: "it has no 'exp'") }
    guard now < expiry else { throw .expired }
    guard try now >= Self.time("nbf", in: claims) ?? .zero else { throw .notYetValid }
    grant.expiry = expiry
    return grant
  }

  private func signature(of text: String) -> String { Self.base64URL(SHA256.hmac(of: Array(text.utf8), key: key)) }

  /// A right that a later release adds is ignored.
  private static func rights(in claims: JSONValue) throws(AccessError) -> Grant.Rights {
    let listed = claims["can"]?.string?.split { $0 == "," || $0 == " " }.map(String.init)
    guard let names = listed ?? claims["can"]?.array?.compactMap(\.string) else {
      throw .malformedToken(reason: "it has no 'can', such as [\"watch\"]")
    }
    return Grant.Rights(names.compactMap(Grant.Rights.init(named:)))
  }

  /// A claim of the wrong type must not be taken for one that is absent, which would allow everything.
  private static func name(_ claim: String, in claims: JSONValue) throws(AccessError) -> String? {
    guard let value = claims[claim], value != .null else { return nil }
    guard let text = value.string else { throw .malformedToken(reason: "its '\(claim)' is not a string") }
    return text
  }

  private static func time(_ claim: String, in claims: JSONValue) throws(AccessError) -> Duration? {
    guard let value = claims[claim] else { return nil }
    guard let seconds = value.double, times.contains(seconds) else {
      throw .malformedToken(reason: "its '\(claim)' is not in seconds since 1970")
    }
    return .seconds(seconds)
  }

  private static func base64URL(_ bytes: [UInt8]) -> String {
    String(Data(bytes).base64EncodedString().compactMap { $0 == "=" ? nil : $0 == "+" ? "-" : $0 == "/" ? "_" : $0 })
  }

  private static func json(_ part: Substring) -> JSONValue? {
    try? JSONValue(parsing: String(decoding: WireType.binary.decode(.string(String(part))), as: UTF8.self))
  }
}

/// It takes the same time wherever the two differ.
func isSameSecret(_ given: String, _ expected: String) -> Bool {
  zip(expected.utf8, given.utf8).reduce(expected.utf8.count ^ given.utf8.count) { $0 | Int($1.0 ^ $1.1) } == 0
}
