import Basics
import PeerNet
import SDP

extension [ICECandidate] {
  /// Puts the candidate that a WHIP client is surest to reach first, as a host candidate. FFmpeg tries no other.
  ///
  /// That is the address in the request's `Host`, or else the public address, unless the client came by loopback.
  package func leadingWithReachable(hostHeader: String?, publicAddress: String?) -> [ICECandidate] {
    let contacted = hostHeader.flatMap { WebURL("http://" + $0)?.authority }
    let wanted = [contacted?.host, contacted?.isLoopback == true ? nil : publicAddress?.lowercased()]
    let parsed = map { try? Candidate(parsing: $0.candidate) }
    for address in wanted.compactMap({ $0 }) {
      guard let index = parsed.firstIndex(where: { $0?.address.lowercased() == address && $0?.kind != .relay }),
        var leading = parsed[index]
      else { continue }
      leading.kind = .host
      leading.extensions = []
      var others = self
      var first = others.remove(at: index)
      first.candidate = leading.description
      return [first] + others
    }
    return self
  }
}
