import CMedia
import PeerNet
import SDP

extension Candidate {
  /// The local preference of a passive TCP candidate has this in its top three bits (RFC 6544 §4.2).
  private static let passivePreference: UInt32 = 4 << 13
  /// Below a reflexive candidate's, so that any path over UDP comes first.
  private static let tcpTypePreference: UInt32 = 90

  /// `rank` counts from 0, for the address that is preferred.
  init(host: String, port: UInt16, isTCP: Bool, rank: Int) {
    let type = isTCP ? Self.tcpTypePreference : Kind.host.typePreference
    let local = (isTCP ? Self.passivePreference | 0x1FFF : 0xFFFF) - UInt32(rank)
    self.init(
      foundation: "\(isTCP ? "t" : "u")\(rank)", transport: isTCP ? "tcp" : "udp",
      priority: type << 24 | local << 8 | 255,
      address: host, port: port, extensions: isTCP ? ["tcptype", "passive"] : [])
  }

  /// peerd has no use for the RTCP component that Kurento lists despite rtcp-mux, and takes no TCP connections.
  package var isUsable: Bool { (transport == "udp" || listensOnTCP) && component == 1 && port != 0 }

  var listensOnTCP: Bool { transport == "tcp" && component == 1 && extensions.contains("passive") }

  func hasAddress(of other: Candidate) -> Bool { address == other.address && port == other.port }

  /// The priority of a candidate of another type on the same socket (RFC 8445 §5.1.2.1).
  func priority(as kind: Kind) -> UInt32 { kind.typePreference << 24 | priority & 0xFF_FFFF }

  /// This host candidate as it is seen from outside a NAT.
  func reflexive(at outside: HostAndPort, foundationPrefix: String) -> Candidate {
    var reflexive = self
    reflexive.kind = .srflx
    reflexive.foundation = foundationPrefix + foundation
    reflexive.priority = priority(as: .srflx)
    reflexive.address = outside.host
    reflexive.port = outside.port
    reflexive.extensions = ["raddr", address, "rport", String(port)]
    return reflexive
  }
}

extension Candidate.Kind {
  var niceType: NiceCandidateType {
    switch self {
    case .host: NICE_CANDIDATE_TYPE_HOST
    case .srflx: NICE_CANDIDATE_TYPE_SERVER_REFLEXIVE
    case .prflx: NICE_CANDIDATE_TYPE_PEER_REFLEXIVE
    case .relay: NICE_CANDIDATE_TYPE_RELAYED
    }
  }

  /// RFC 8445 §5.1.2.2.
  fileprivate var typePreference: UInt32 {
    switch self {
    case .host: 126
    case .prflx: 110
    case .srflx: 100
    case .relay: 0
    }
  }
}
