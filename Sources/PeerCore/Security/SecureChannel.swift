import Basics
import RTP
import SDP

/// DTLS, SRTP and consent over whatever path ICE has found. It is told the time, and never touches a socket.
///
/// OpenSSL reads the real clock to decide whether a lost flight of the handshake is due again.
struct SecureChannel: ~Copyable {
  enum Event {
    /// Also after a restart, or when a silent far end is heard again.
    case connected
    case disconnected
    /// RTP or RTCP that came before the keys did, now decrypted.
    case earlyPacket([UInt8])
    /// An SCTP packet.
    case data([UInt8])
    case consentCheckDue(needsAnswer: Bool)
    case ended(ConnectionState)
  }

  /// For the two datagrams whose loss the far end cannot report in time: the handshake's last, and the video's first.
  static let copiesOfOpeners = 3
  private static let handshakeTimeout = Duration.seconds(10)
  private static let minRepeatInterval = Duration.milliseconds(5)
  private static let maxEarlyDatagrams = 64
  /// The first byte tells them apart (RFC 7983 §7).
  private static let dtlsBytes: ClosedRange<UInt8> = 20...63
  private static let srtpBytes: ClosedRange<UInt8> = 128...191

  var events = Queue<Event>()
  /// Ready for the wire.
  var outbox = Queue<[UInt8]>()
  private(set) var srtp: SRTPSession?

  private var repeatTime: Instant?
  private var giveUp: (time: Instant, error: ConnectionError)?
  /// Nil until the handshake is over.
  private var consent: Consent?
  private let pathTimeout: Duration
  private let allowsDTLS10: Bool
  private var dtls: DTLSTransport?
  private var needsSRTP = false
  private var hasPath = false
  /// A ClientHello can beat the answer, and media can beat the handshake's last flight.
  private var earlyHandshake = Queue<[UInt8]>()
  private var earlyMedia = Queue<[UInt8]>()

  init(pathTimeout: Duration, allowsDTLS10: Bool) {
    self.pathTimeout = pathTimeout
    self.allowsDTLS10 = allowsDTLS10
  }

  var deadline: Instant? { earliest(earliest(giveUp?.time, consent?.deadline), repeatTime) }

  /// The first agreement starts the handshake, once there is a path.
  mutating func follow(_ agreement: Agreement, at now: Instant) {
    let isFirst = dtls == nil
    if isFirst {
      dtls = DTLSTransport(
        isClient: agreement.isDTLSClient, expecting: agreement.remote.fingerprints, allowsDTLS10: allowsDTLS10)
      giveUp = (now + pathTimeout, .noPath(after: pathTimeout))
    }
    dtls?.keepsData = agreement.data != nil
    needsSRTP = agreement.media.contains { $0.transceiver.direction != .inactive }
    if isFirst, hasPath { beginHandshake(at: now) }
    if needsSRTP, consent != nil, srtp == nil { events.append(.ended(.failed(.noSRTPProfile))) }
  }

  mutating func handle(_ change: Connection.PathChange, at now: Instant) {
    switch change {
    case .found where !hasPath:
      hasPath = true
      if dtls != nil { beginHandshake(at: now) }
    case .found:
      break
    case .replaced where consent != nil:
      giveUp = nil
      consent = Consent(at: now)
      // A far end that stays silent on the new path is then noticed as soon as it would have been on the old.
      consent?.note(.report, at: now)
      events.append(.connected)
    case .replaced:
      handle(.found, at: now)
    case .failed:
      losePath(at: now)
    case .consentAnswered:
      note(.answer, at: now)
    case .checked:
      note(.check, at: now)
    }
  }

  /// True if `datagram` is now a plain RTP or RTCP packet.
  mutating func receive(_ datagram: inout [UInt8], at now: Instant) -> Bool {
    guard let first = datagram.first else { return false }
    if Self.srtpBytes.contains(first), let srtp {
      guard srtp.unprotect(&datagram) else { return false }
      note(isRTCP(datagram.span) ? .report : .media, at: now)
      return true
    }
    if Self.srtpBytes.contains(first) {
      if earlyMedia.count < Self.maxEarlyDatagrams { earlyMedia.append(datagram) }
    } else if Self.dtlsBytes.contains(first), hasPath, dtls != nil {
      receiveDTLS(datagram, at: now)
    } else if Self.dtlsBytes.contains(first), earlyHandshake.count < Self.maxEarlyDatagrams {
      earlyHandshake.append(datagram)
    }
    return false
  }

  mutating func sendData(_ packet: [UInt8]) {
    dtls?.send(packet)
    queueDTLS()
  }

  mutating func handleTimers(at now: Instant) {
    guard let deadline, now >= deadline else { return }
    while let action = consent?.poll(at: now) {
      switch action {
      case .sendCheck(let needsAnswer): events.append(.consentCheckDue(needsAnswer: needsAnswer))
      case .expire: losePath(at: now)
      }
    }
    if let giveUp, now >= giveUp.time { events.append(.ended(.failed(giveUp.error))) }
    if let repeatTime, now >= repeatTime {
      dtls?.repeatFlight()
      queueFlight(at: now)
    }
  }

  /// Queues a `close_notify`.
  mutating func close() {
    dtls?.close()
    queueDTLS()
    dtls = nil
  }

  private mutating func note(_ sign: Consent.Sign, at now: Instant) {
    consent?.note(sign, at: now)
    guard giveUp != nil, consent?.holds(at: now) == true else { return }
    giveUp = nil
    events.append(.connected)
  }

  private mutating func losePath(at now: Instant) {
    guard consent != nil, giveUp == nil else { return }
    giveUp = (now + pathTimeout, .pathLost)
    events.append(.disconnected)
  }

  private mutating func beginHandshake(at now: Instant) {
    giveUp = (now + Self.handshakeTimeout, .handshakeTimedOut(after: Self.handshakeTimeout))
    receiveDTLS(earlyHandshake.popFirst(), at: now)
    while let datagram = earlyHandshake.popFirst() { receiveDTLS(datagram, at: now) }
  }

  /// Nil starts the handshake.
  private mutating func receiveDTLS(_ datagram: [UInt8]?, at now: Instant) {
    defer { queueFlight(at: now) }
    do {
      let outcome = try dtls?.receive(datagram)
      if case .established(let keys) = outcome { try finishHandshake(with: keys, at: now) }
      while let data = dtls?.takeData() {
        note(.media, at: now)
        events.append(.data(data))
      }
      if case .closedByPeer = outcome { events.append(.ended(.closed)) }
    } catch {
      events.append(.ended(.failed(error)))
    }
  }

  private mutating func finishHandshake(with keys: SRTPKeys?, at now: Instant) throws(ConnectionError) {
    guard keys != nil || !needsSRTP else { throw .noSRTPProfile }
    srtp = try keys.map(SRTPSession.init)
    giveUp = nil
    consent = Consent(at: now)
    let lastFlight = dtls?.takeOutgoing() ?? []
    for datagram in repeatElement(lastFlight, count: Self.copiesOfOpeners).joined() { outbox.append(datagram) }
    events.append(.connected)
    while var packet = earlyMedia.popFirst() {
      if srtp?.unprotect(&packet) == true { events.append(.earlyPacket(packet)) }
    }
  }

  private mutating func queueFlight(at now: Instant) {
    queueDTLS()
    repeatTime = dtls?.timeout.map { now + max($0, Self.minRepeatInterval) }
  }

  private mutating func queueDTLS() {
    for datagram in dtls?.takeOutgoing() ?? [] { outbox.append(datagram) }
  }
}
