import Basics

public enum ConnectionState: Sendable, Equatable {
  /// The offer and the answer have not both been seen.
  case negotiating
  case connecting
  case connected
  /// Final, like `closed`. The connection's sockets are released.
  case failed(ConnectionError)
  /// By either side.
  case closed

  public var isFinal: Bool { self != .negotiating && self != .connecting && self != .connected }
}

public enum ConnectionError: Error, Sendable, Equatable, CustomStringConvertible {
  case unknownConnection(id: String)
  case connectionExists(id: String)
  case tooManyConnections(limit: Int)
  case outOfDescriptors(limit: Int)
  case nothingToNegotiate
  case unexpectedAnswer
  case closed
  case closedByPeer
  case noNetwork
  case noPath(after: Duration)
  case pathLost
  case handshakeTimedOut(after: Duration)
  case handshakeFailed(reason: String)
  case wrongFingerprint
  case noSRTPProfile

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
    case .noNetwork: "No UDP socket could be opened. Bring up a network interface; loopback is enough for local use."
    case .noPath(let wait):
      "ICE found no path to the other side in \(wait.spoken). Check that no firewall blocks UDP between the two."
    case .pathLost: "The other side stopped answering ICE checks. Check that it is running, and the network between."
    case .handshakeTimedOut(let wait):
      "The DTLS handshake did not finish in \(wait.spoken). Check that the path carries UDP packets of 1232 bytes."
    case .handshakeFailed(let reason):
      "The DTLS handshake failed (\(reason)). Check that the other side speaks DTLS 1.2 and got this side's SDP whole."
    case .wrongFingerprint:
      "The other side's certificate does not match the fingerprint in its SDP. "
        + "Check that nothing alters the signaling or intercepts the media."
    case .noSRTPProfile: "The other side offers no SRTP profile that peerd has. It needs AES-GCM or AES128_CM_SHA1_80."
    }
  }
}
