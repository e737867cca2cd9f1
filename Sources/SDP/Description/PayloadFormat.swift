/// An RTP payload type, with its `rtpmap`, `fmtp` and `rtcp-fb` lines.
package struct PayloadFormat: Sendable, Equatable {
  package var type: UInt8
  package var name: String
  package var clockRate: Int
  package var channels: Int?
  package var parameters: String
  package var feedback: [String]
  /// The parameters on which both sides have to agree, each with the value that it has when it is not stated.
  package var matchedParameters: [String: String] = [:]
  /// Whether an answer repeats the offer's parameters, as it must for H.264's profile (RFC 6184 §8.2.2).
  package var echoesParameters = false
  /// An answer takes it only from an offer that lists nothing better.
  package var isFallback = false

  package init(
    type: UInt8, name: String, clockRate: Int, channels: Int? = nil, parameters: String = "", feedback: [String] = []
  ) {
    self.type = type
    self.name = name
    self.clockRate = clockRate
    self.channels = channels
    self.parameters = parameters
    self.feedback = feedback
  }

  package func parameter(_ name: String) -> String? {
    for pair in parameters.split(separator: ";") {
      let parts = pair.split(separator: "=", maxSplits: 1).map { $0.words.joined() }
      if parts.count == 2, parts[0].lowercased() == name { return parts[1] }
    }
    return nil
  }

  fileprivate var isH264: Bool { name.uppercased() == "H264" }
  fileprivate var packetizationMode: String? { isH264 ? parameter("packetization-mode") : nil }

  /// Whether one side's packets mean the same to the other.
  ///
  /// H.264 that states no mode is mode 0 by RFC 6184, but GStreamer means any by it, and takes and sends mode 1.
  func isCompatible(with other: PayloadFormat) -> Bool {
    guard name.lowercased() == other.name.lowercased(), clockRate == other.clockRate else { return false }
    if let channels, let theirs = other.channels, channels != theirs { return false }
    for (name, unstated) in matchedParameters.isEmpty ? other.matchedParameters : matchedParameters {
      guard parameter(name) ?? unstated == other.parameter(name) ?? unstated else { return false }
    }
    guard let ours = packetizationMode, let theirs = other.packetizationMode else { return true }
    return ours == theirs
  }

  /// This side's version of a format that the other side listed.
  func agreeing(to remote: PayloadFormat) -> PayloadFormat {
    var agreed = self
    agreed.type = remote.type
    agreed.feedback = feedback.filter(remote.feedback.contains)
    if echoesParameters { agreed.parameters = remote.parameters }
    return agreed
  }

  var attributes: [String] {
    ["rtpmap:\(type) \(name)/\(clockRate)" + (channels.map { $0 == 1 ? "" : "/\($0)" } ?? "")]
      + feedback.map { "rtcp-fb:\(type) \($0)" } + (parameters.isEmpty ? [] : ["fmtp:\(type) \(parameters)"])
  }
}

extension [PayloadFormat] {
  /// A side that lists H.264 in mode 1, as Firefox does, means mode 0 where it states none.
  var preferringStatedPacketization: [PayloadFormat] {
    contains { $0.packetizationMode == "1" } ? filter { !$0.isH264 || $0.packetizationMode != nil } : self
  }
}

extension PayloadFormat {
  package var isRetransmission: Bool { name.lowercased() == "rtx" }

  /// The payload type that a retransmission format repairs (RFC 4588 §8.1).
  package var repairedType: UInt8? { isRetransmission ? parameter("apt").flatMap { UInt8($0) } : nil }

  /// The format that carries this one's retransmissions.
  package func retransmission(as rtxType: UInt8) -> PayloadFormat {
    PayloadFormat(type: rtxType, name: "rtx", clockRate: clockRate, parameters: "apt=\(type)")
  }

  /// The payload type that a format of redundant audio carries (RFC 2198 §5).
  package var redundantType: UInt8? {
    name.lowercased() == "red" ? parameters.split(separator: "/").first.flatMap { UInt8($0.words.joined()) } : nil
  }

  /// The format that carries this one with redundant copies.
  package func redundancy(as redType: UInt8) -> PayloadFormat {
    PayloadFormat(type: redType, name: "red", clockRate: clockRate, channels: channels, parameters: "\(type)/\(type)")
  }

  /// Whether it is no codec, but a wrapper around one.
  var isWrapper: Bool { isRetransmission || name.lowercased() == "red" }
  var wrappedType: UInt8? { repairedType ?? redundantType }

  /// The same kind of wrapper, around another format.
  func wrapping(_ original: PayloadFormat) -> PayloadFormat {
    isRetransmission ? original.retransmission(as: type) : original.redundancy(as: type)
  }

  /// Enough to tell it from others, in a size that a connection can keep for all that a description lists.
  var bare: PayloadFormat {
    let maxName = 32
    let maxParameters = 256
    return PayloadFormat(
      type: type, name: String(name.unicodeScalars.prefix(maxName)), clockRate: clockRate, channels: channels,
      parameters: parameters.utf8.count <= maxParameters ? parameters : "")
  }
}
