import Basics
import PeerNet

/// How connections get through the network. By default they use every real interface, and contact no server.
public struct NetworkConfiguration: Sendable {
  /// Of several STUN servers the first is used.
  public var servers: [ICEServer] = []
  /// Use only TURN, so that the far end learns no address of this machine.
  public var isRelayOnly = false
  /// Each connection takes one of these UDP ports on each address.
  public var ports: ClosedRange<UInt16>?
  /// Empty means all.
  public var interfaces: [String] = []
  /// Announced beside the local addresses, with the same ports, for a container or a 1:1 NAT.
  public var publicAddress: String?
  /// For TURN over TLS.
  public var trust = TLSTrust.system
  /// Kurento before 6.10 has only DTLS 1.0, which is no longer secure.
  public var allowsDTLS10 = false

  /// Every real interface, and no server.
  public init() {}
}

/// A STUN or TURN server.
public struct ICEServer: Sendable, Equatable, CustomStringConvertible {
  /// What a server does, and how it is reached.
  public enum Kind: String, Sendable {
    case stun = "STUN"
    case turnOverUDP = "TURN over UDP"
    case turnOverTCP = "TURN over TCP"
    case turnOverTLS = "TURN over TLS"
  }

  /// What it does, and how it is reached.
  public let kind: Kind
  package let address: HostAndPort
  package let user: String
  package let password: String

  /// Reads `stun:HOST[:PORT]`, or `turn:` or `turns:` with `USER:PASSWORD@HOST[:PORT][?transport=tcp]`.
  ///
  /// The password follows the last colon, since a time-limited user name has one of its own.
  public init?(_ text: String) {
    let scheme = text.prefix { $0 != ":" }.lowercased()
    var rest = text.dropFirst(scheme.count + 1)
    if rest.hasPrefix("//") { rest = rest.dropFirst(2) }
    let credentials = rest.lastIndex(of: "@").map { rest[..<$0] }
    let place = rest.dropFirst(credentials.map { $0.count + 1 } ?? 0).split(separator: "?", maxSplits: 1).map(
      String.init)
    switch (scheme, place.dropFirst().first?.lowercased()) {
    case ("stun", nil), ("stun", "transport=udp"): kind = .stun
    case ("turn", nil), ("turn", "transport=udp"): kind = .turnOverUDP
    case ("turn", "transport=tcp"): kind = .turnOverTCP
    case ("turns", nil), ("turns", "transport=tcp"): kind = .turnOverTLS
    default: return nil
    }
    let colon = credentials?.lastIndex(of: ":")
    guard let host = place.first, (colon == nil) == (kind == .stun),
      let address = try? HostAndPort(
        parsing: host.contains(":") && host.last != "]" ? host : host + (kind == .turnOverTLS ? ":5349" : ":3478"))
    else { return nil }
    self.address = address
    (user, password) =
      colon.map { (String(text[rest.startIndex..<$0]), String(credentials?[$0...].dropFirst() ?? "")) } ?? ("", "")
  }

  /// As a browser takes it, with the credentials apart (RFC 7064, RFC 7065).
  package var uri: String {
    switch kind {
    case .stun: "stun:\(address)"
    case .turnOverUDP: "turn:\(address)?transport=udp"
    case .turnOverTCP: "turn:\(address)?transport=tcp"
    case .turnOverTLS: "turns:\(address)?transport=tcp"
    }
  }

  /// Never with credentials.
  public var description: String { "\(address) (\(kind.rawValue))" }
}
