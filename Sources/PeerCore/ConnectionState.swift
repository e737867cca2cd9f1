import Basics

/// How far a connection has come.
public enum ConnectionState: Sendable, Equatable {
  /// The offer and the answer have not both been seen.
  case negotiating
  case connecting
  case connected
  /// The path is dead. Unless it returns or ICE is restarted within 15 s, the connection fails.
  case disconnected
  /// Final, like `closed`. The connection's sockets are released.
  case failed(ConnectionError)
  /// By either side.
  case closed

  /// Whether it is over for good.
  public var isFinal: Bool {
    switch self {
    case .negotiating, .connecting, .connected, .disconnected: false
    case .failed, .closed: true
    }
  }
}

/// Why a connection cannot be made, or has failed.
public enum ConnectionError: DescribedError, Sendable, Equatable {
  case unknownConnection(id: String)
  case connectionExists(id: String)
  case tooManyConnections(limit: Int)
  case outOfDescriptors(limit: Int)
  case nothingToNegotiate
  case unexpectedAnswer
  case closed
  case closedByPeer
  case notConnected
  case cannotRenegotiate
  case noNetwork(interfaces: [String])
  case portsInUse(ClosedRange<UInt16>)
  case noPath(after: Duration)
  case pathLost
  case handshakeTimedOut(after: Duration)
  case handshakeFailed(reason: String)
  case wrongFingerprint
  case noSRTPProfile

  /// What went wrong, for a person to read.
  public var description: String {
    switch self {
    case .unknownConnection(let id): "There is no connection \(id.quoted). Open it with generateOffer or processOffer."
    case .connectionExists(let id): "The connection \(id.quoted) is already open. Close it, or use another id."
    case .tooManyConnections(let limit): "\(limit) connections are open, which is the limit. Close some."
    case .outOfDescriptors(let limit): "Nearly all \(limit) file descriptors are in use. Raise the limit (ulimit -n)."
    case .nothingToNegotiate: "The connection would neither send nor receive. Give it a stream, or a kind to receive."
    case .unexpectedAnswer: "The connection is not waiting for an answer. Pass each answer once, after generateOffer."
    case .closed: "The connection is closed. Open a new one."
    case .closedByPeer: "The other side closed the media connection. Check its log."
    case .notConnected:
      "Only a connection that has been up can restart ICE. Wait for it, or open a new one."
    case .cannotRenegotiate:
      "The description has another certificate than this connection's far end. Open a new connection for it."
    case .portsInUse(let ports):
      "Every UDP port from \(ports.lowerBound) to \(ports.upperBound) is in use. Widen \(option("ports", swift: "NetworkConfiguration.ports")): each connection takes one."
    case .noNetwork(let names) where !names.isEmpty:
      "No interface among \(names.joined(separator: ", ").quoted) is up with an address. See 'ip address' for their names."
    case .noNetwork: "No UDP socket could be opened. Bring up a network interface; loopback is enough for local use."
    case .noPath(let wait):
      "ICE found no path to the other side in \(wait.spoken). Open UDP between the two, or name a TURN server with \(option("ice-server", swift: "NetworkConfiguration.servers"))."
    case .pathLost: "Nothing comes from the other side any more. Check that it is running, and the network between."
    case .handshakeTimedOut(let wait):
      "The DTLS handshake did not finish in \(wait.spoken). Check that the path carries UDP packets of 1232 bytes."
    case .handshakeFailed(let reason):
      "The DTLS handshake failed (\(reason)). Check that the other side got this side's SDP whole. Kurento before 6.10 "
        + "needs \(option("allow-dtls-1.0", swift: "NetworkConfiguration.allowsDTLS10"))."
    case .wrongFingerprint:
      "The other side's certificate does not match the fingerprint in its SDP. "
        + "Check that nothing alters the signaling or intercepts the media."
    case .noSRTPProfile: "The other side offers no SRTP profile that peerd has. It needs AES-GCM or AES128_CM_SHA1_80."
    }
  }
}
