import Basics

/// What was negotiated for one kind of media.
package struct StreamParameters: Sendable {
  package struct Format: Sendable {
    package var codec: Codec
    package var payloadType: UInt8
    /// The payload type of its retransmissions (RFC 4588). Without one, a packet is resent as it was.
    package var repairType: UInt8?
    /// H.264's `sprop-parameter-sets`, from the far end's description.
    package var parameterSets: String?

    package init(codec: Codec, payloadType: UInt8, repairType: UInt8? = nil, parameterSets: String? = nil) {
      self.parameterSets = parameterSets
      (self.codec, self.payloadType, self.repairType) = (codec, payloadType, repairType)
    }
  }

  /// An `extmap` by which a recorder and peerd's server agree on `keepsTrueTimes`. No packet carries it.
  package static let trueTimesURI = "urn:x-peerd:rtp-hdrext:true-times"

  package var localSSRC: UInt32
  package var remoteSSRC: UInt32?
  /// The format that is sent, and that the far end is expected to send.
  package var format: Format
  /// Further formats that the far end may send.
  package var alternatives: [Format] = []
  package var sends: Bool
  package var receives: Bool
  /// Key frames are asked for by PLI, unless the far end takes only FIR.
  package var asksByFIR = false
  package var hasNACK = false
  package var hasREMB = false
  /// Whether packets that are replayed to a late receiver keep their timestamps.
  package var keepsTrueTimes = false
  package var localRepairSSRC: UInt32?
  package var extensions = HeaderExtensions()
  /// From the far end's description, in bits per second.
  package var bandwidthLimit: Int?
  /// Half of the range is left, since SRTP cannot tell a stream that wraps in its first packets (RFC 3711 §3.3.1).
  package var firstSequence = UInt16.random(in: 1...0x7FFF)
  package var timestampOffset = UInt32.random(in: 0 ... .max)

  package init(localSSRC: UInt32, remoteSSRC: UInt32?, format: Format, sends: Bool, receives: Bool) {
    (self.localSSRC, self.remoteSSRC, self.format, self.sends, self.receives) = (
      localSSRC, remoteSSRC, format, sends, receives
    )
  }

  func payloadType(repairedBy type: UInt8) -> UInt8? {
    type == format.repairType ? format.payloadType : alternatives.first { $0.repairType == type }?.payloadType
  }

  func codec(ofPayloadType type: UInt8) -> Codec? {
    type == format.payloadType ? format.codec : alternatives.first { $0.payloadType == type }?.codec
  }
}
