import Basics

/// One stream that this side sends. Names follow the W3C statistics where those have one.
public struct OutboundStatistics: Sendable, Equatable {
  /// The codec that is sent.
  public var mediaCodec: MediaCodec
  /// RTP packets of the track.
  public var packetsSent = 0
  /// Bytes of payload.
  public var bytesSent = 0
  /// Frames, key frames included.
  public var framesSent = 0
  /// Frames that a decoder can start from.
  public var keyFramesSent = 0
  /// Of the video that is sent.
  public var frameSize: VideoSize?
  /// The encoder's, in bits per second. Nil for a stream that is copied or forwarded.
  public var targetBitrate: Int?
  /// Requests for a key frame that came as a PLI.
  public var pliCount = 0
  /// Requests for a key frame that came as a FIR.
  public var firCount = 0
  /// Requests for resending that have come.
  public var nackCount = 0
  /// Packets that were sent again.
  public var retransmittedPacketsSent = 0
  /// Sent to probe the path. They count in no other figure.
  public var paddingBytesSent = 0
  /// Requests that were not met in full, because repairs had used up their share of the path.
  public var nacksOverBudget = 0
  /// Packets that were dropped here because they could not leave in time.
  public var packetsDiscardedOnSend = 0
  /// From the far end's reports, and nil until one says that it has received something.
  public var packetsLost: Int?
  /// From 0 to 1, by the far end's latest report.
  public var fractionLost: Double?
  /// By the far end's latest report.
  public var roundTripTime: Duration?

  package init(_ codec: MediaCodec) { mediaCodec = codec }
}

/// One stream that this side receives.
public struct InboundStatistics: Sendable, Equatable {
  /// The codec that is received.
  public var mediaCodec: MediaCodec
  /// RTP packets of the track.
  public var packetsReceived = 0
  /// Bytes of payload.
  public var bytesReceived = 0
  /// Packets that did not arrive.
  public var packetsLost = 0
  /// The interarrival jitter of RFC 3550 §6.4.1.
  public var jitter = Duration.zero
  /// Requests for a key frame that were sent as a PLI.
  public var pliCount = 0
  /// Requests for a key frame that were sent as a FIR.
  public var firCount = 0
  /// Requests for resending that were sent.
  public var nackCount = 0
  /// Packets that came as a resend.
  public var retransmittedPacketsReceived = 0
  /// Lost audio that came as a redundant copy in a later packet. It still counts in `packetsLost`.
  public var packetsRecovered = 0
  /// The number of sender reports that came.
  public var reportsReceived = 0

  package init(_ codec: MediaCodec) { mediaCodec = codec }
}

/// One track that a connection sends or receives. Either `outbound` or `inbound` is set.
public struct TrackStatistics: Sendable, Equatable {
  /// The track's id.
  public let id: String
  /// Audio or video.
  public let kind: MediaKind
  /// Nil for the sender's main stream.
  public let streamName: String?
  /// The section that carries it.
  public let mid: String
  /// Its simulcast layer, if it is one.
  public let rid: String?
  /// Nil unless the track is sent.
  public var outbound: OutboundStatistics?
  /// Nil unless the track is received.
  public var inbound: InboundStatistics?

  package init(
    _ label: TrackLabel, on stream: StreamID, outbound: OutboundStatistics? = nil, inbound: InboundStatistics? = nil
  ) {
    id = label.id
    kind = (outbound?.mediaCodec ?? inbound?.mediaCodec)?.kind ?? .video
    streamName = label.streamName
    mid = stream.mid
    rid = stream.rid
    self.outbound = outbound
    self.inbound = inbound
  }
}

/// A connection's figures, under the names of the W3C's WebRTC statistics.
public struct MediaStatistics: Sendable, Equatable {
  /// Every track, in the order of their sections.
  public package(set) var tracks: [TrackStatistics] { didSet { findFirstTracks() } }
  /// The first track of each kind.
  public var outbound: [MediaKind: OutboundStatistics] = [:]
  /// The first received track of each kind.
  public var inbound: [MediaKind: InboundStatistics] = [:]
  /// Packets that belonged to no track, as the first of a new one can before the answer is in.
  public var packetsUnclaimed = 0

  /// This side's estimate of the path, in bits per second. Nil while the path has shown no limit.
  public var availableOutgoingBitrate: Int?
  /// The same, or with no limit the most that the path is known to carry. Nil only before the connection is up.
  public var estimatedBitrate: Int?
  /// The most video that may be sent.
  public var videoLimit: Int?
  /// Nil while the video is not held back.
  public var videoLimitedBy: BitrateLimit?
  /// The path that ICE has chosen.
  public var route: Route?

  package init(tracks: [TrackStatistics] = []) {
    self.tracks = tracks
    findFirstTracks()
  }

  private mutating func findFirstTracks() {
    for kind in MediaKind.allCases {
      outbound[kind] = tracks.first { $0.kind == kind && $0.outbound != nil }?.outbound
      inbound[kind] = tracks.first { $0.kind == kind && $0.inbound != nil }?.inbound
    }
  }
}

/// The pair of ICE candidates that carries a connection.
public struct Route: Sendable, Equatable, CustomStringConvertible {
  /// One end of a path.
  public struct End: Sendable, Equatable {
    /// `host`, `srflx`, `prflx` or `relay`.
    public let candidateType: String
    /// An IP address.
    public let address: String
    /// The UDP or TCP port.
    public let port: Int

    package init(candidateType: String, address: String, port: Int) {
      self.candidateType = candidateType
      self.address = address
      self.port = port
    }
  }

  /// This side's end.
  public let local: End
  /// The other side's end.
  public let remote: End
  /// Whether the far end's candidate is on TCP. The way to a TURN server does not count.
  public let isTCP: Bool

  package init(local: End, remote: End, isTCP: Bool = false) {
    self.isTCP = isTCP
    self.local = local
    self.remote = remote
  }

  /// Both ends, for a log.
  public var description: String {
    [local, remote].map { "\($0.candidateType) \($0.address) port \($0.port)" }.joined(separator: " to ")
      + (isTCP ? ", over TCP" : "")
  }
}
