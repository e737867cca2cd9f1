import Basics
import EventLoop
import ICEAgent
import RTP
import SDP

/// ICE, DTLS and SRTP as one pipe for plain RTP, RTCP and SCTP packets. It is used only on its loop.
final class SecureTransport {
  enum Event {
    case candidate(Candidate)
    case gatheringFinished
    /// Also after a restart, or when a silent far end is heard again.
    case connected
    case disconnected
    /// The buffer given to `next` holds a decrypted packet.
    case packet
    /// It holds an SCTP packet.
    case data
    case closedByPeer
  }

  private static let pathTimeout = ICEAgent.maxSearch
  private static let handshakeTimeout = Duration.seconds(10)
  private static let mostEarlyDatagrams = 64
  /// For the two datagrams whose loss the far end cannot report in time: the handshake's last, and the video's first.
  private static let copiesOfOpeners = 3

  /// Carries the packets.
  private var ice: ICEAgent
  /// Takes over once it has a path. libnice's own restart would not gather again, so it could not find a new address.
  private var successor: ICEAgent?
  private let allowsDTLS10: Bool
  private var dtls: DTLSTransport?
  private var srtp: SRTPSession?
  /// The video stream, until its first packet is out.
  var unopenedSSRC: UInt32?
  private var carriesMedia = true
  private var hasPath = false
  private var hasBegunHandshake = false
  private var giveUp: (time: Instant, error: ConnectionError)?
  private var repeatTime: Instant?
  /// Nil until the handshake is over.
  private var consent: Consent?
  /// A ClientHello can beat the answer, and media can beat the handshake's last flight.
  private var earlyHandshake = Queue<[UInt8]>()
  private var earlyMedia = Queue<[UInt8]>()
  private var impaired: (outgoing: DelayLine, incoming: DelayLine)?

  init(_ ice: ICEAgent, allowsDTLS10: Bool, impairment: Impairment?) {
    (self.ice, self.allowsDTLS10) = (ice, allowsDTLS10)
    impaired = impairment.map { (DelayLine($0, direction: 0), DelayLine($0, direction: 1)) }
  }

  /// The agent that the latest description is about.
  var newestAgent: ICEAgent { successor ?? ice }
  var route: Route? { ice.selectedPair.map { Route(local: $0.local, remote: $0.remote) } }
  var srtpProfile: String? { srtp?.profile.rawValue }

  var deadline: Instant? {
    earliest(
      earliest(earliest(giveUp?.time, consent?.deadline), repeatTime),
      earliest(impaired?.outgoing.deadline, impaired?.incoming.deadline))
  }

  func start(_ agreement: Agreement, at now: Instant) {
    dtls = DTLSTransport(
      isClient: agreement.isDTLSClient, expecting: agreement.remote.fingerprints, allowsDTLS10: allowsDTLS10)
    carriesMedia = !agreement.media.isEmpty
    dtls?.keepsData = agreement.data != nil
    giveUp = (now + Self.pathTimeout, .noPath(after: Self.pathTimeout))
    ice.setRemote(agreement.remote)
  }

  func restart(with agent: ICEAgent) {
    successor?.close {}
    successor = agent
  }

  /// Works until there is something to report, and returns nil once nothing is left to do.
  func next(into packet: inout [UInt8], at now: Instant) throws(ConnectionError) -> Event? {
    while true {
      if let event = successor?.nextEvent() {
        if let reported = handleSuccessor(event, at: now) { return reported }
      } else if let event = ice.nextEvent() {
        if let reported = handle(event, at: now) { return reported }
      } else if let data = dtls?.takeData() {
        packet = data
        return note(.media, at: now) ?? .data
      } else if hasPath, dtls != nil, !hasBegunHandshake || !earlyHandshake.isEmpty {
        hasBegunHandshake = true
        if let reported = try handshake(earlyHandshake.popFirst(), at: now) { return reported }
      } else if let srtp, let early = earlyMedia.popFirst() {
        packet = early
        if srtp.unprotect(&packet) { return .packet }
      } else if nextDatagram(into: &packet, at: now) {
        guard sort(&packet) else { continue }
        return note(isRTCP(packet.span) ? .report : .media, at: now) ?? .packet
      } else if let action = consent?.poll(at: now) {
        switch action {
        case .sendCheck(let needsAnswer): ice.sendConsentCheck(needsAnswer: needsAnswer)
        case .expire: if let reported = handle(.failed, at: now) { return reported }
        }
      } else {
        try checkTimers(at: now)
        return nil
      }
    }
  }

  func send(_ packet: inout [UInt8]) {
    let isOpener = unopenedSSRC != nil && !isRTCP(packet.span) && RTPHeader(parsing: packet.span)?.ssrc == unopenedSSRC
    guard srtp?.protect(&packet) == true else { return }
    if isOpener { unopenedSSRC = nil }
    for _ in 0..<(isOpener ? Self.copiesOfOpeners : 1) { transmit(packet) }
  }

  func sendingTogether(_ body: () -> Void) { ice.sendingTogether(body) }

  func sendData(_ packet: [UInt8]) {
    dtls?.send(packet)
    for datagram in dtls?.takeOutgoing() ?? [] { transmit(datagram) }
  }

  func close(completion: @escaping () -> Void) {
    impaired = nil
    dtls?.close()
    flushHandshake(at: .now)
    successor.take()?.close {}
    ice.close(completion: completion)
  }

  private func note(_ sign: Consent.Sign, at now: Instant) -> Event? {
    consent?.note(sign, at: now)
    guard giveUp != nil, consent?.holds(at: now) == true else { return nil }
    giveUp = nil
    return .connected
  }

  private func transmit(_ datagram: [UInt8]) {
    if impaired == nil { datagram.withUnsafeBytes(ice.send) } else { impaired?.outgoing.add(datagram, at: .now) }
  }

  private func nextDatagram(into datagram: inout [UInt8], at now: Instant) -> Bool {
    while ice.nextDatagram(into: &datagram) || successor?.nextDatagram(into: &datagram) == true {
      guard impaired != nil else { return true }
      impaired?.incoming.add(datagram, at: now)
    }
    guard let due = impaired?.incoming.takeDue(at: now) else { return false }
    datagram = due
    return true
  }

  private func handle(_ event: ICEAgent.Event, at now: Instant) -> Event? {
    switch event {
    case .candidate(let candidate): return successor == nil ? .candidate(candidate) : nil
    case .gatheringFinished: return successor == nil ? .gatheringFinished : nil
    case .connected:
      if !hasPath {
        (hasPath, giveUp) = (true, (now + Self.handshakeTimeout, .handshakeTimedOut(after: Self.handshakeTimeout)))
      }
      return nil
    case .consentAnswered: return note(.answer, at: now)
    case .failed:
      guard dtls?.isEstablished == true, giveUp == nil else { return nil }
      giveUp = (now + Self.pathTimeout, .pathLost)
      return .disconnected
    }
  }

  private func handleSuccessor(_ event: ICEAgent.Event, at now: Instant) -> Event? {
    switch event {
    case .candidate(let candidate): return .candidate(candidate)
    case .gatheringFinished: return .gatheringFinished
    case .failed, .consentAnswered: return nil
    case .connected:
      guard let successor = successor.take() else { return nil }
      ice.close {}
      ice = successor
      giveUp = nil
      consent = Consent(at: now)
      // A far end that stays silent on the new path is then noticed as soon as it would have been on the old.
      consent?.note(.report, at: now)
      return .connected
    }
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
      if carriesMedia {
        guard let keys else { throw .noSRTPProfile }
        srtp = try SRTPSession(keys)
      }
      giveUp = nil
      consent = Consent(at: now)
      for datagram in repeatElement(dtls?.takeOutgoing() ?? [], count: Self.copiesOfOpeners).joined() {
        transmit(datagram)
      }
      return .connected
    case .closedByPeer: return .closedByPeer
    case nil: return nil
    }
  }

  private func flushHandshake(at now: Instant) {
    for datagram in dtls?.takeOutgoing() ?? [] { transmit(datagram) }
    repeatTime = dtls?.timeout.map { now + max($0, .milliseconds(5)) }
  }

  private func checkTimers(at now: Instant) throws(ConnectionError) {
    if let giveUp, now >= giveUp.time { throw giveUp.error }
    if let repeatTime, now >= repeatTime {
      dtls?.repeatFlight()
      flushHandshake(at: now)
    }
    while let datagram = impaired?.outgoing.takeDue(at: now) { datagram.withUnsafeBytes(ice.send) }
  }
}

extension Route {
  fileprivate init(local: Candidate, remote: Candidate) {
    let ends = [local, remote].map {
      End(candidateType: $0.kind.rawValue, address: $0.address, port: Int($0.port))
    }
    self.init(local: ends[0], remote: ends[1])
  }
}
