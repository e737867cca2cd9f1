import Basics

/// One stream that this side sends. Names follow the W3C statistics where those have one.
public struct OutboundStatistics: Sendable, Equatable {
  public var mediaCodec: MediaCodec
  public var packetsSent = 0
  public var bytesSent = 0
  public var framesSent = 0
  public var keyFramesSent = 0
  public var frameSize: VideoSize?
  /// The encoder's, in bits per second. Nil for a stream that is copied or forwarded.
  public var targetBitrate: Int?
  public var pliCount = 0
  public var firCount = 0
  public var nackCount = 0
  public var retransmittedPacketsSent = 0
  /// Sent to probe the path. They count in no other figure.
  public var paddingBytesSent = 0
  /// Requests that were not met in full, because repairs had used up their share of the path.
  public var nacksOverBudget = 0
  /// Packets that were dropped here because they could not leave in time.
  public var packetsDiscardedOnSend = 0
  /// From the far end's reports, and nil until one says that it has received something.
  public var packetsLost: Int?
  public var fractionLost: Double?
  public var roundTripTime: Duration?

  package init(_ codec: MediaCodec) { mediaCodec = codec }
}

/// One stream that this side receives.
public struct InboundStatistics: Sendable, Equatable {
  public var mediaCodec: MediaCodec
  public var packetsReceived = 0
  public var bytesReceived = 0
  public var packetsLost = 0
  public var jitter = Duration.zero
  public var pliCount = 0
  public var firCount = 0
  public var nackCount = 0
  public var retransmittedPacketsReceived = 0
  /// Lost audio that came as a redundant copy in a later packet. It still counts in `packetsLost`.
  public var packetsRecovered = 0
  /// The number of sender reports that came.
  public var reportsReceived = 0

  package init(_ codec: MediaCodec) { mediaCodec = codec }
}

/// One track that a connection sends or receives. Either `outbound` or `inbound` is set.
public struct TrackStatistics: Sendable, Equatable {
  public let id: String
  public let kind: MediaKind
  /// Nil for the sender's main stream.
  public let streamName: String?
  /// The section that carries it.
  public let mid: String
  /// Its simulcast layer, if it is one.
  public let rid: String?
  public var outbound: OutboundStatistics?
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

public struct MediaStatistics: Sendable, Equatable {
  /// Every track, in the order of their sections.
  public package(set) var tracks: [TrackStatistics] { didSet { findFirstTracks() } }
  /// The first track of each kind.
  public var outbound: [MediaKind: OutboundStatistics] = [:]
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
  public struct End: Sendable, Equatable {
    /// `host`, `srflx`, `prflx` or `relay`.
    public let candidateType: String
    public let address: String
    public let port: Int

    package init(candidateType: String, address: String, port: Int) {
      self.candidateType = candidateType
      self.address = address
      self.port = port
    }
  }

  public let local: End
  public let remote: End
  /// Whether the far end's candidate is on TCP. The way to a TURN server does not count.
  public let isTCP: Bool

  package init(local: End, remote: End, isTCP: Bool = false) {
    self.isTCP = isTCP
    self.local = local
    self.remote = remote
  }

  public var description: String {
    [local, remote].map { "\($0.candidateType) \($0.address) port \($0.port)" }.joined(separator: " to ")
      + (isTCP ? ", over TCP" : "")
  }
}
