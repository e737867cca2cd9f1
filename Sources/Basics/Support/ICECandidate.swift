/// A candidate as signaling carries it: the W3C `RTCIceCandidateInit`.
public struct ICECandidate: Sendable, Hashable, Codable {
  /// Starts with `candidate:`. An empty one marks the end of the candidates.
  public var candidate: String
  public var sdpMid: String?
  public var sdpMLineIndex: Int?

  public init(candidate: String, sdpMid: String? = nil, sdpMLineIndex: Int? = nil) {
    self.candidate = candidate
    self.sdpMid = sdpMid
    self.sdpMLineIndex = sdpMLineIndex
  }
}
