import Basics
import ICEAgent
import RTP
import SDP

/// A WebRTC connection with no input or output of its own: SDP, DTLS, SRTP and RTP.
///
/// Descriptions, datagrams, media and the time go in. After each, or at `deadline`, its owner calls `poll` and then
/// `nextDatagram` until that has nothing left.
package final class Connection {
  package enum Event {
    case state(ConnectionState)
    /// `sentStreams` or `receivedStreams` may have changed.
    case streamsChanged
    case media(RTPSession.Event)
    /// An SCTP packet.
    case data([UInt8])
    case consentCheckDue(needsAnswer: Bool)
  }

  /// What ICE has to tell.
  package enum PathChange {
    case found
    /// After a restart.
    case replaced
    case failed
    case consentAnswered
    case checked
  }

  /// A track that an answer adds to a live connection starts this much later. Media would overtake the answer, and a
  /// far end that does not know the track yet drops it, or as aiortc does, mixes it into another.
  private static let answerHeadStart = Duration.milliseconds(500)

  // What each packet needs comes first, so that it shares the processor's cache lines.
  package private(set) var state = ConnectionState.negotiating
  /// Nil until the handshake is over.
  private var session: RTPSession?
  private var events = Queue<Event>()
  private var heldBack: (ssrcs: Set<UInt32>, until: Instant)?
  /// Video streams, until their first packet is out.
  private var unopenedSSRCs: [UInt32] = []
  private var secure: SecureChannel

  package private(set) var negotiator: Negotiator
  private var streams: [StreamParameters] = []
  private var streamNames = StreamNames()
  private let expectsREMBDips: Bool
  private let skipsAudioReordering: Bool
  private let ntp: NTPClock

  package init(_ plan: ConnectionPlan, ntp: NTPClock) {
    negotiator = plan.makeNegotiator()
    secure = SecureChannel(pathTimeout: ICEAgent.maxSearch, allowsDTLS10: plan.network.allowsDTLS10)
    expectsREMBDips = plan.farEndIsKurento
    skipsAudioReordering = plan.skipsAudioReordering
    self.ntp = ntp
  }

  package var deadline: Instant? {
    state.isFinal ? nil : earliest(earliest(secure.deadline, session?.deadline), heldBack?.until)
  }

  package var statistics: MediaStatistics { session?.statistics ?? MediaStatistics() }
  package var srtpProfile: String? { secure.srtp?.profile.rawValue }

  /// Those that have been agreed on, whether or not they flow yet.
  package var agreedStreams: [StreamParameters] { streams }

  /// Those that take media now.
  package var sentStreams: [StreamParameters] {
    guard session != nil, !state.isFinal else { return [] }
    return streams.filter { stream in
      stream.sends && heldBack?.ssrcs.contains(stream.localSSRC) != true
        && negotiator.tracks.contains { $0.id == stream.sentTrack.id }
    }
  }

  package var receivedStreams: [StreamParameters] { state.isFinal ? [] : streams.filter(\.receives) }

  /// For a source that starts after its stream's path was reported.
  package func path(of ssrc: UInt32) -> PathReport? { session?.path(of: ssrc) }

  // MARK: Negotiation

  /// A track that goes stops at once. One that comes is sent after the next exchange.
  package func setTracks(_ tracks: [OutgoingTrack]) {
    negotiator.tracks = tracks
    events.append(.streamsChanged)
  }

  package func makeOffer(credentials: ICECredentials) throws(SDPError) -> SessionDescription {
    negotiator.credentials = credentials
    return try negotiator.makeOffer()
  }

  package func rollBack() { negotiator.rollBack() }

  package func accept(answer: SessionDescription, at now: Instant) throws -> Agreement {
    guard negotiator.awaitsAnswer else { throw ConnectionError.unexpectedAnswer }
    var next = negotiator
    let agreement = try next.accept(answer)
    try checkSameFarEnd(agreement)
    negotiator = next
    follow(agreement, at: now)
    return agreement
  }

  /// What answering would settle. Nothing changes.
  package func preview(offer: SessionDescription) throws -> Agreement {
    var trial = negotiator
    let agreement = try trial.answer(offer).agreement
    try checkSameFarEnd(agreement)
    return agreement
  }

  package func answer(offer: SessionDescription, credentials: ICECredentials, at now: Instant) throws -> (
    answer: SessionDescription, agreement: Agreement
  ) {
    var next = negotiator
    next.credentials = credentials
    let (answer, agreement) = try next.answer(offer)
    try checkSameFarEnd(agreement)
    negotiator = next
    let flowing = Set(sentStreams.map(\.localSSRC))
    follow(agreement, at: now)
    let added = Set(streams.filter(\.sends).map(\.localSSRC)).subtracting(flowing)
    if session != nil, !added.isEmpty { heldBack = (added, now + Self.answerHeadStart) }
    return (answer, agreement)
  }

  // MARK: Input

  package func handle(_ change: PathChange, at now: Instant) {
    guard !state.isFinal else { return }
    secure.handle(change, at: now)
    if change == .replaced { session?.forgetPath() }
    followSecureChannel(at: now)
  }

  /// It decrypts in place.
  package func receive(_ datagram: inout [UInt8], at now: Instant) {
    guard !state.isFinal else { return }
    if secure.receive(&datagram, at: now) { session?.receive(datagram.span, at: now) }
    if !secure.events.isEmpty { followSecureChannel(at: now) }
  }

  package func send(_ batch: PacketBatch, as ssrc: UInt32, at now: Instant) { session?.send(batch, as: ssrc, at: now) }
  package func sendData(_ packet: [UInt8]) { secure.sendData(packet) }
  package func requestKeyFrame(on stream: StreamID) { session?.requestKeyFrame(on: stream) }
  package func limitIncomingVideo(to rate: Int?) { session?.limitIncomingVideo(to: rate) }

  /// Its goodbyes are still to be taken with `nextDatagram`.
  package func close(at now: Instant) { end(as: .closed, at: now) }

  // MARK: Output

  /// Does what is due, and reports what has happened. `handle` may call anything here but `poll`.
  package func poll(at now: Instant, _ handle: (Event) -> Void) {
    if !state.isFinal { handleTimers(at: now) }
    // Media comes first, so that a track has all of its own before it ends.
    for event in session?.takeEvents(at: now) ?? [] { handle(.media(event)) }
    while let event = events.popFirst() { handle(event) }
  }

  /// Replaces `datagram` with the next one that is due, and says whether there was one.
  package func nextDatagram(into datagram: inout [UInt8], at now: Instant) -> Bool {
    if let queued = secure.outbox.popFirst() {
      datagram.removeAll(keepingCapacity: true)
      datagram += queued
      return true
    }
    guard !state.isFinal, let session, let srtp = secure.srtp else { return false }
    while session.writeNextPacket(to: &datagram, at: now) {
      let isOpener = !unopenedSSRCs.isEmpty && takeOpener(datagram)
      guard srtp.protect(&datagram) else { continue }
      if isOpener { for _ in 1..<SecureChannel.copiesOfOpeners { secure.outbox.append(datagram) } }
      return true
    }
    return false
  }

  // MARK: Changes of state

  /// One DTLS association serves the connection for its whole life.
  private func checkSameFarEnd(_ agreement: Agreement) throws(ConnectionError) {
    guard !state.isFinal else { throw .closed }
    guard let earlier = negotiator.agreement?.remote.fingerprints else { return }
    guard agreement.remote.fingerprints == earlier else { throw .cannotRenegotiate }
  }

  private func follow(_ agreement: Agreement, at now: Instant) {
    let earlierSSRCs = streams.map(\.localSSRC)
    let earlierSenders = streams.filter(\.sends).map(\.localSSRC)
    streams = streamNames.streams(of: agreement)
    for index in streams.indices { streams[index].skipsAudioReordering = skipsAudioReordering }
    let videoSenders = streams.filter { $0.sends && $0.format.codec.kind == .video }.map(\.localSSRC)
    unopenedSSRCs = videoSenders.filter { unopenedSSRCs.contains($0) || !earlierSenders.contains($0) }

    queue(session?.update(streams: streams, at: now) ?? [])
    // The negotiator gives no SSRC out twice, and a section's retransmissions have the next one.
    for ssrc in earlierSSRCs where !streams.contains(where: { $0.localSSRC == ssrc }) {
      secure.srtp?.forgetLocal([ssrc, ssrc + 1])
    }
    if state == .negotiating { change(to: .connecting) }
    events.append(.streamsChanged)
    secure.follow(agreement, at: now)
    followSecureChannel(at: now)
  }

  private func handleTimers(at now: Instant) {
    secure.handleTimers(at: now)
    if !secure.events.isEmpty { followSecureChannel(at: now) }
    guard let heldBack, now >= heldBack.until else { return }
    self.heldBack = nil
    events.append(.streamsChanged)
  }

  private func followSecureChannel(at now: Instant) {
    while !state.isFinal, let event = secure.events.popFirst() {
      switch event {
      case .connected: if session == nil { startMedia(at: now) } else { resumeMedia() }
      case .disconnected: change(to: .disconnected)
      case .earlyPacket(let packet): session?.receive(packet.span, at: now)
      case .data(let packet): events.append(.data(packet))
      case .consentCheckDue(let needsAnswer): events.append(.consentCheckDue(needsAnswer: needsAnswer))
      case .ended(let final): end(as: final, at: now)
      }
    }
  }

  private func startMedia(at now: Instant) {
    session = RTPSession(streams: streams, cname: negotiator.cname, ntp: ntp, at: now)
    if expectsREMBDips { session?.expectREMBDips(from: now) }
    events.append(.streamsChanged)
    change(to: .connected)
  }

  private func resumeMedia() {
    guard state == .disconnected else { return }
    session?.requestKeyFrame()
    change(to: .connected)
  }

  private func end(as final: ConnectionState, at now: Instant) {
    guard !state.isFinal else { return }
    session?.stopWaitingForGaps()
    queue(session?.goodbyes(at: now) ?? [])
    secure.close()
    events.append(.streamsChanged)
    change(to: final)
  }

  private func change(to state: ConnectionState) {
    self.state = state
    events.append(.state(state))
  }

  private func queue(_ packets: [[UInt8]]) {
    for var packet in packets where secure.srtp?.protect(&packet) == true { secure.outbox.append(packet) }
  }

  private func takeOpener(_ packet: [UInt8]) -> Bool {
    guard !isRTCP(packet.span), let ssrc = RTPHeader(parsing: packet.span)?.ssrc,
      let index = unopenedSSRCs.firstIndex(of: ssrc)
    else { return false }
    unopenedSSRCs.remove(at: index)
    return true
  }
}
