import Basics
import EventLoop
import ICEAgent
import SDP

/// ICE, DTLS and SRTP as one pipe for plain RTP and RTCP packets. It is used only on its loop.
final class SecureTransport {
  enum Event {
    case candidate(Candidate)
    case gatheringFinished
    case connected
    /// The buffer given to `next` holds a decrypted packet.
    case packet
    case closedByPeer
  }

  private static let pathTimeout = Duration.seconds(15)
  private static let handshakeTimeout = Duration.seconds(10)
  private static let mostEarlyDatagrams = 64

  let ice: ICEAgent
  private var dtls: DTLSTransport?
  private var srtp: SRTPSession?
  private var hasPath = false
  private var hasBegunHandshake = false
  private var giveUpTime: Instant?
  private var repeatTime: Instant?
  /// A ClientHello can beat the answer, and media can beat the handshake's last flight.
  private var earlyHandshake = Queue<[UInt8]>()
  private var earlyMedia = Queue<[UInt8]>()

  init(on loop: MediaLoop, isOfferer: Bool, onActivity: @escaping () -> Void) {
    ice = ICEAgent(on: loop, isControlling: isOfferer, onActivity: onActivity)
  }

  var deadline: Instant? { earliest(giveUpTime, repeatTime) }
  var srtpProfile: String? { srtp?.profile.rawValue }

  func start(_ agreement: Agreement, at now: Instant) {
    dtls = DTLSTransport(isClient: agreement.isDTLSClient, expecting: agreement.remote.fingerprints)
    giveUpTime = now + Self.pathTimeout
    ice.setRemote(agreement.remote.credentials, isLite: agreement.remote.isLite)
    for candidate in agreement.remote.candidates { ice.addRemote(candidate) }
  }

  /// Works until there is something to report, and returns nil once nothing is left to do.
  func next(into packet: inout [UInt8], at now: Instant) throws(ConnectionError) -> Event? {
    while true {
      if let event = ice.nextEvent() {
        if let reported = try handle(event, at: now) { return reported }
      } else if hasPath, dtls != nil, !hasBegunHandshake || !earlyHandshake.isEmpty {
        hasBegunHandshake = true
        if let reported = try handshake(earlyHandshake.popFirst(), at: now) { return reported }
      } else if let srtp, let early = earlyMedia.popFirst() {
        packet = early
        if srtp.unprotect(&packet) { return .packet }
      } else if ice.nextDatagram(into: &packet) {
        if sort(&packet) { return .packet }
      } else {
        try checkTimers(at: now)
        return nil
      }
    }
  }

  func send(_ packet: inout [UInt8]) {
    if srtp?.protect(&packet) == true { packet.withUnsafeBytes(ice.send) }
  }

  func close(completion: @escaping () -> Void) {
    dtls?.close()
    flushHandshake(at: .now)
    ice.close(completion: completion)
  }

  private func handle(_ event: ICEAgent.Event, at now: Instant) throws(ConnectionError) -> Event? {
    switch event {
    case .candidate(let candidate): return .candidate(candidate)
    case .gatheringFinished: return .gatheringFinished
    case .connected:
      if !hasPath { (hasPath, giveUpTime) = (true, now + Self.handshakeTimeout) }
    case .failed:
      // Before there is a path, a candidate that is still to come may yet give one.
      if hasPath { throw .pathLost }
    }
    return nil
  }

  /// Tells DTLS from SRTP by the first byte (RFC 7983 §7). True if `datagram` is now a plain packet.
  private func sort(_ datagram: inout [UInt8]) -> Bool {
    switch datagram[0] {
    case 20...63 where earlyHandshake.count < Self.mostEarlyDatagrams: earlyHandshake.append(datagram)
    case 128...191:
      if let srtp { return srtp.unprotect(&datagram) }
      if earlyMedia.count < Self.mostEarlyDatagrams { earlyMedia.append(datagram) }
    default: break
    }
    return false
  }

  private func handshake(_ datagram: [UInt8]?, at now: Instant) throws(ConnectionError) -> Event? {
    defer { flushHandshake(at: now) }
    switch try dtls?.receive(datagram) {
    case .established(let keys):
      (srtp, giveUpTime) = (try SRTPSession(keys), nil)
      return .connected
    case .closedByPeer: return .closedByPeer
    case nil: return nil
    }
  }

  private func flushHandshake(at now: Instant) {
    for datagram in dtls?.takeOutgoing() ?? [] { datagram.withUnsafeBytes(ice.send) }
    repeatTime = dtls?.timeout.map { now + max($0, .milliseconds(5)) }
  }

  private func checkTimers(at now: Instant) throws(ConnectionError) {
    if let giveUpTime, now >= giveUpTime {
      throw hasPath ? .handshakeTimedOut(after: Self.handshakeTimeout) : .noPath(after: Self.pathTimeout)
    }
    if let repeatTime, now >= repeatTime {
      dtls?.repeatFlight()
      flushHandshake(at: now)
    }
  }
}
