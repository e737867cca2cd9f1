import Basics

/// What was negotiated for one kind of media.
package struct StreamParameters: Sendable {
  package struct Format: Sendable {
    package var codec: Codec
    package var payloadType: UInt8

    package init(codec: Codec, payloadType: UInt8) { (self.codec, self.payloadType) = (codec, payloadType) }
  }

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
  /// Half of the range is left, since SRTP cannot tell a stream that wraps in its first packets (RFC 3711 §3.3.1).
  package var firstSequence = UInt16.random(in: 1...0x7FFF)
  package var timestampOffset = UInt32.random(in: 0 ... .max)

  package init(localSSRC: UInt32, remoteSSRC: UInt32?, format: Format, sends: Bool, receives: Bool) {
    (self.localSSRC, self.remoteSSRC, self.format, self.sends, self.receives) = (
      localSSRC, remoteSSRC, format, sends, receives
    )
  }

  func codec(ofPayloadType type: UInt8) -> Codec? {
    type == format.payloadType ? format.codec : alternatives.first { $0.payloadType == type }?.codec
  }
}
