import Basics
import EventLoop
import RTP
import SDP

/// One negotiated connection. It lives on one media loop, where `drive` does all of its work.
package actor PeerConnection {
  package enum Event: Sendable {
    case candidate(ICECandidate)
    case gatheringFinished
    case state(ConnectionState)
    case remoteTrack(RemoteTrack)
    case dataChannel(DataChannel)
  }

  private static let ntp = NTPClock(wallTime: wallClockTime(), at: .now)

  /// A connection raises a few dozen events, and one for each data channel. The stream ends after a final state.
  package nonisolated let events: AsyncStream<Event>
  package private(set) var state = ConnectionState.negotiating
  package internal(set) var remoteTracks: [MediaKind: RemoteTrack] = [:]
  /// Why STUN or TURN servers were left out.
  package internal(set) var serverFailures: [any Error] = []

  let loop = MediaLoop.next()
  let plan: ConnectionPlan
  let eventSink: AsyncStream<Event>.Continuation
  private let released = Promise<Void>()
  var transport: SecureTransport?
  var timer: LoopTimer?
  var local: LocalSession?
  var lastDescription: SessionDescription?
  var agreement: Agreement?
  var awaitsAnswer = false
  var isOpeningAgent = false
  var streams: [StreamParameters] = []
  var channels: ChannelTable?
  var sctp: SCTPSocket?
  var isSCTPEstablished = false
  private var session: RTPSession?
  private var subscriptions: [Subscription] = []
  var candidateSection: (mid: String?, index: Int) = ("0", 0)
  var earlyCandidates: [Candidate] = []
  private var flushing: Visit?
  private var lastRoute: Route?

  package nonisolated var unownedExecutor: UnownedSerialExecutor { loop.asUnownedSerialExecutor() }

  package init(_ plan: ConnectionPlan) {
    self.plan = plan
    (events, eventSink) = AsyncStream.makeStream()
  }

  /// Starts on what the first connection would otherwise wait for: a certificate, and libsrtp's self-tests.
  package static let warmUp: Void = {
    // With no thread to spare, the first connection does it.
    try? startThread(named: "warm-up") { _ = (DTLSIdentity.shared, SRTPSession.isLibraryReady) }
  }()

  package var statistics: MediaStatistics {
    var statistics = session?.statistics ?? MediaStatistics()
    statistics.route = transport?.route ?? lastRoute
    if let codec = statistics.outbound[.video]?.codec, let encoder = plan.feeds[.video]?.encoderStatus(of: codec) {
      statistics.outbound[.video]?.frameSize = encoder.size
      statistics.outbound[.video]?.targetBitrate = encoder.targetBitrate
      if !encoder.isLimited { statistics.videoLimitedBy = nil }
    }
    return statistics
  }

  package var srtpProfile: String? { transport?.srtpProfile }

  /// The codec that each kind of media is sent in, once negotiated.
  package var sentCodecs: [Codec] { streams.filter(\.sends).map(\.format.codec) }

  /// Says goodbye, and returns once the sockets are closed.
  package func close() async {
    finish(.closed)
    await uncancelled { [released] in try? await released.value }
  }

  private func startMedia(at now: Instant) {
    session = RTPSession(streams: streams, name: local?.streamName ?? "", ntp: Self.ntp, at: now)
    if plan.farEndIsKurento { session?.expectREMBDips(from: now) }
    transport?.unopenedSSRC = streams.first { $0.sends && $0.format.codec.kind == .video }?.localSSRC
    flushing = Visit { self.flush() }
    // A feed delivers on the loop that it is given. Checking that for each batch would cost as much as queueing it.
    nonisolated(unsafe) let deliver = { (batch: PacketBatch) in self.send(batch) }
    subscriptions = sentCodecs.compactMap { plan.feeds[$0.kind]?.subscribe(to: $0, on: loop) { deliver($0) } }
    change(to: .connected)
    startChannels()
  }

  private func resumeMedia() {
    guard state == .disconnected else { return }
    session?.requestKeyFrame()
    change(to: .connected)
  }

  /// Batches that come in one turn of the loop leave together.
  private func send(_ batch: PacketBatch) {
    guard let flushing else { return }
    session?.send(batch, at: .now)
    loop.schedule(flushing)
  }

  private func flush() {
    guard let transport else { return }
    sendWhatIsDue(over: transport, at: .now)
    setTimer()
  }

  func askForKeyFrame() {
    session?.requestKeyFrame()
    drive()
  }

  /// Reads what came, hands it on, sends what is due, and sets the timer. Nothing that it calls re-enters it.
  func drive() {
    guard let transport else { return }
    let now = Instant.now
    var hasData = false
    do {
      while let event = try transport.next(into: &loop.packet, at: now) {
        switch event {
        case .packet:
          let packet = loop.packet
          session?.receive(packet.span, at: now)
        case .data:
          sctp?.receive(loop.packet)
          hasData = true
        case .connected: if session == nil { startMedia(at: now) } else { resumeMedia() }
        case .disconnected: change(to: .disconnected)
        case .candidate(let candidate):
          let (mid, index) = candidateSection
          eventSink.yield(
            .candidate(ICECandidate(candidate: candidate.description, sdpMid: mid ?? "", sdpMLineIndex: index)))
        case .gatheringFinished: eventSink.yield(.gatheringFinished)
        case .closedByPeer: return finish(.closed)
        }
      }
    } catch {
      return finish(.failed(error))
    }
    sendWhatIsDue(over: transport, at: now)
    if hasData { exchangeWithSCTP() }
    setTimer()
  }

  private func sendWhatIsDue(over transport: SecureTransport, at now: Instant) {
    guard let session else { return }
    deliverSessionEvents(at: now)
    transport.sendingTogether { Self.send(from: session, over: transport, through: &loop.packet, at: now) }
  }

  private static func send(
    from session: RTPSession, over transport: SecureTransport, through packet: inout [UInt8], at now: Instant
  ) {
    while session.writeNextPacket(to: &packet, at: now) { transport.send(&packet) }
  }

  func setTimer() { timer?.set(to: earliest(transport?.deadline, session?.deadline)) }

  private func deliverSessionEvents(at now: Instant) {
    for event in session?.takeEvents(at: now) ?? [] {
      switch event {
      case .received(let batch):
        guard let track = remoteTracks[batch.codec.kind] else { continue }
        track.deliver(batch)
        if track.kind == .video { session?.limitIncomingVideo(to: track.onwardLimit.withLock { $0 }) }
      case .pathChanged(let report): for subscription in subscriptions { subscription.report(report) }
      case .keyFrameRequested:
        for codec in sentCodecs where codec.kind == .video { plan.feeds[.video]?.requestKeyFrame(in: codec) }
      }
    }
  }

  func change(to state: ConnectionState) {
    self.state = state
    eventSink.yield(.state(state))
  }

  func finish(_ final: ConnectionState) {
    guard !state.isFinal else { return }
    session?.stopWaitingForGaps()
    flush()
    flushing = nil
    timer.take()?.cancel()
    for subscription in subscriptions { subscription.cancel() }
    subscriptions = []
    for track in remoteTracks.values { track.end() }
    endChannels()
    if let transport = transport.take() {
      lastRoute = transport.route
      for var goodbye in session?.goodbyes(at: .now) ?? [] { transport.send(&goodbye) }
      transport.close { [released] in released.succeed(()) }
    } else {
      released.succeed(())
    }
    change(to: final)
    eventSink.finish()
  }
}
