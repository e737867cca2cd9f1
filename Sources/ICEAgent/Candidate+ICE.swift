import CMedia
import PeerNet
import SDP

extension Candidate {
  /// peerd has no use for TCP candidates, or for the RTCP component that Kurento lists despite rtcp-mux.
  package var isUsable: Bool { transport == "udp" && component == 1 && port != 0 }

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
