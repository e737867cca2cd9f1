/// An RTP payload type, with its `rtpmap`, `fmtp` and `rtcp-fb` lines.
package struct PayloadFormat: Sendable, Equatable {
  package var type: UInt8
  package var name: String
  package var clockRate: Int
  package var channels: Int?
  package var parameters: String
  package var feedback: [String]

  package init(
    type: UInt8, name: String, clockRate: Int, channels: Int? = nil, parameters: String = "", feedback: [String] = []
  ) {
    (self.type, self.name, self.clockRate, self.channels) = (type, name, clockRate, channels)
    (self.parameters, self.feedback) = (parameters, feedback)
  }

  package func parameter(_ name: String) -> String? {
    for pair in parameters.split(separator: ";") {
      let parts = pair.split(separator: "=", maxSplits: 1).map { $0.words.joined() }
      if parts.count == 2, parts[0].lowercased() == name { return parts[1] }
    }
    return nil
  }

  private var isH264: Bool { name.uppercased() == "H264" }

  /// Whether one side's packets mean the same to the other.
  func isCompatible(with other: PayloadFormat) -> Bool {
    guard name.lowercased() == other.name.lowercased(), clockRate == other.clockRate else { return false }
    return !isH264 || (parameter("packetization-mode") ?? "0") == (other.parameter("packetization-mode") ?? "0")
  }

  /// This side's version of a format that the other side listed. H.264's profile has to be echoed (RFC 6184 §8.2.2).
  func agreeing(to remote: PayloadFormat) -> PayloadFormat {
    var agreed = self
    agreed.type = remote.type
    agreed.feedback = feedback.filter(remote.feedback.contains)
    if isH264 { agreed.parameters = remote.parameters }
    return agreed
  }

  var attributes: [String] {
    ["rtpmap:\(type) \(name)/\(clockRate)" + (channels.map { "/\($0)" } ?? "")]
      + feedback.map { "rtcp-fb:\(type) \($0)" } + (parameters.isEmpty ? [] : ["fmtp:\(type) \(parameters)"])
  }
}
