import Basics

/// A section of the description, and for simulcast a layer of it.
package struct StreamID: Sendable, Hashable {
  package let mid: String
  package let rid: String?

  package init(mid: String, rid: String? = nil) {
    self.mid = mid
    self.rid = rid
  }
}

/// How users know a track.
package struct TrackLabel: Sendable, Hashable {
  package var id: String
  /// Which tracks play together. Nil is the sender's main stream.
  package var streamName: String?

  package init(id: String, streamName: String? = nil) {
    self.id = id
    self.streamName = streamName
  }
}

/// What was negotiated for one stream.
package struct StreamParameters: Sendable {
  package struct Format: Sendable {
    package var codec: MediaCodec
    package var payloadType: UInt8
    /// The payload type of its retransmissions (RFC 4588). Without one, a packet is resent as it was.
    package var rtxPayloadType: UInt8?
    /// The payload type that carries it with redundant copies (RFC 2198).
    package var redPayloadType: UInt8?
    /// H.264's `sprop-parameter-sets`, from the far end's description.
    package var parameterSets: String?

    package init(
      codec: MediaCodec, payloadType: UInt8, rtxPayloadType: UInt8? = nil, redPayloadType: UInt8? = nil,
      parameterSets: String? = nil
    ) {
      self.redPayloadType = redPayloadType
      self.codec = codec
      self.payloadType = payloadType
      self.rtxPayloadType = rtxPayloadType
      self.parameterSets = parameterSets
    }
  }

  /// An `extmap` by which a recorder and peerd's server agree on `keepsTrueTimes`. No packet carries it.
  package static let trueTimesURI = "urn:x-peerd:rtp-hdrext:true-times"

  package let id: StreamID
  package var localSSRC: UInt32
  package var remoteSSRC: UInt32?
  package var remoteRTXSSRC: UInt32?
  package var sentTrack = TrackLabel(id: "")
  package var receivedTrack = TrackLabel(id: "")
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
  /// Whether audio is passed on as it comes, in any order, to a sink that has a playout buffer.
  package var skipsAudioReordering = false
  package var rtxSSRC: UInt32?
  package var extensions = HeaderExtensions()
  /// From the far end's description, in bits per second.
  package var bandwidthLimit: Int?
  /// Half of the range is left, since SRTP cannot tell a stream that wraps in its first packets (RFC 3711 §3.3.1).
  package var firstSequence = UInt16.random(in: 1...0x7FFF)
  package var timestampOffset = UInt32.random(in: 0 ... .max)

  package init(id: StreamID, localSSRC: UInt32, remoteSSRC: UInt32?, format: Format, sends: Bool, receives: Bool) {
    self.id = id
    self.localSSRC = localSSRC
    self.remoteSSRC = remoteSSRC
    self.format = format
    self.sends = sends
    self.receives = receives
  }

  /// Whether the track that came in under `earlier` goes on.
  package func continuesReceiving(_ earlier: StreamParameters) -> Bool {
    receives && earlier.receives && id == earlier.id && receivedTrack == earlier.receivedTrack
  }

  func hasPayloadType(_ type: UInt8) -> Bool {
    carriesMedia(type) || payloadType(repairedBy: type) != nil
  }

  func carriesMedia(_ type: UInt8) -> Bool { codec(ofPayloadType: type) != nil || isRED(type) }

  func isRED(_ type: UInt8) -> Bool {
    type != format.payloadType && (type == format.redPayloadType || alternatives.contains { $0.redPayloadType == type })
  }

  func payloadType(repairedBy type: UInt8) -> UInt8? {
    type == format.rtxPayloadType ? format.payloadType : alternatives.first { $0.rtxPayloadType == type }?.payloadType
  }

  func codec(ofPayloadType type: UInt8) -> MediaCodec? {
    type == format.payloadType ? format.codec : alternatives.first { $0.payloadType == type }?.codec
  }
}
