import Basics

/// One stream that this side sends. Names follow the W3C statistics where those have one.
public struct OutboundStatistics: Sendable, Equatable {
  public var codec: Codec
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
  /// Requests that were not met in full, because repairs had used up their share of the path.
  public var nacksOverBudget = 0
  /// Packets that were dropped here because they could not leave in time.
  public var packetsDiscardedOnSend = 0
  /// From the far end's reports, and nil until one says that it has received something.
  public var packetsLost: Int?
  public var fractionLost: Double?
  public var roundTripTime: Duration?
}

/// One stream that this side receives.
public struct InboundStatistics: Sendable, Equatable {
  public var codec: Codec
  public var packetsReceived = 0
  public var bytesReceived = 0
  public var packetsLost = 0
  public var jitter = Duration.zero
  public var pliCount = 0
  public var firCount = 0
  public var nackCount = 0
  public var retransmittedPacketsReceived = 0
  /// The number of sender reports that came.
  public var reportsReceived = 0
}

public struct MediaStatistics: Sendable, Equatable {
  public var outbound: [MediaKind: OutboundStatistics] = [:]
  public var inbound: [MediaKind: InboundStatistics] = [:]

  /// This side's estimate of the path, in bits per second. Nil while the path has shown no limit.
  public var availableOutgoingBitrate: Int?
  /// The most video that may be sent.
  public var videoLimit: Int?
  /// Nil while the video is not held back.
  public var videoLimitedBy: BitrateLimit?
  public var route: Route?

  package init() {}
}

/// The pair of ICE candidates that carries a connection.
public struct Route: Sendable, Equatable, CustomStringConvertible {
  public struct End: Sendable, Equatable {
    /// `host`, `srflx`, `prflx` or `relay`.
    public let candidateType: String
    public let address: String
    public let port: Int

    package init(candidateType: String, address: String, port: Int) {
      (self.candidateType, self.address, self.port) = (candidateType, address, port)
    }
  }

  public let local: End
  public let remote: End

  package init(local: End, remote: End) { (self.local, self.remote) = (local, remote) }

  public var description: String {
    [local, remote].map { "\($0.candidateType) \($0.address) port \($0.port)" }.joined(separator: " to ")
  }
}
