/// A candidate as signaling carries it: the W3C `RTCIceCandidateInit`.
public struct ICECandidate: Sendable, Hashable, Codable {
  /// Starts with `candidate:`. An empty one marks the end of the candidates.
  public var candidate: String
  /// The mid of the section that it is for.
  public var sdpMid: String?
  /// That section's place in the description, from 0.
  public var sdpMLineIndex: Int?

  /// `candidate` is the attribute's text, from `candidate:` on.
  public init(candidate: String, sdpMid: String? = nil, sdpMLineIndex: Int? = nil) {
    self.candidate = candidate
    self.sdpMid = sdpMid
    self.sdpMLineIndex = sdpMLineIndex
  }
}
