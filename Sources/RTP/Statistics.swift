import Basics

/// One stream that this side sends. Names follow the W3C statistics where those have one.
public struct OutboundStatistics: Sendable, Equatable {
  public var codec: Codec
  public var packetsSent = 0
  public var bytesSent = 0
  public var framesSent = 0
  public var keyFramesSent = 0
  public var pliCount = 0
  public var firCount = 0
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
  /// The number of sender reports that came.
  public var reportsReceived = 0
}

public struct MediaStatistics: Sendable, Equatable {
  public var outbound: [MediaKind: OutboundStatistics] = [:]
  public var inbound: [MediaKind: InboundStatistics] = [:]

  package init() {}
}
