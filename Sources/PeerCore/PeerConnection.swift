import Basics
import EventLoop
import ICEAgent
import RTP
import SDP

/// One negotiated connection. It lives on one media loop, where `drive` does all of its work.
package actor PeerConnection {
  package enum Event: Sendable {
    case candidate(ICECandidate)
    case gatheringFinished
    case state(ConnectionState)
    case remoteTrack(RemoteTrack)
  }

  private static let ntp = NTPClock(wallTime: wallClockTime(), at: .now)

  /// A connection raises a few dozen events in its life. The stream ends after a final state.
  package nonisolated let events: AsyncStream<Event>
  package private(set) var state = ConnectionState.negotiating
  package private(set) var remoteTracks: [MediaKind: RemoteTrack] = [:]

  private let loop = MediaLoop.next()
  private let plan: ConnectionPlan
  private let eventSink: AsyncStream<Event>.Continuation
  private let released = Promise<Void>()
  private var transport: SecureTransport?
  private var timer: LoopTimer?
  private var local: LocalSession?
  private var streams: [StreamParameters] = []
  private var session: RTPSession?
  private var subscriptions: [Subscription] = []
  private var candidateSection: (mid: String?, index: Int) = ("0", 0)
  private var earlyCandidates: [Candidate] = []
  private var packet: [UInt8] = []

  package nonisolated var unownedExecutor: UnownedSerialExecutor { loop.asUnownedSerialExecutor() }

  package init(_ plan: ConnectionPlan) {
    self.plan = plan
    (events, eventSink) = AsyncStream.makeStream()
  }

  package var statistics: MediaStatistics { session?.statistics ?? MediaStatistics() }
  package var srtpProfile: String? { transport?.srtpProfile }

  /// The codec that each kind of media is sent in, once negotiated.
  package var sentCodecs: [Codec] { streams.filter(\.sends).map(\.format.codec) }

  package func makeOffer() throws -> String {
    try failingOnError {
      let local = try open(asOfferer: true)
      try gather()
      return local.offer().description
    }
  }

  package func acceptAnswer(_ text: String) throws {
    guard !state.isFinal else { throw ConnectionError.closed }
    guard state == .negotiating, let local else { throw ConnectionError.unexpectedAnswer }
    begin(try local.accept(SessionDescription(parsing: text)), local: local)
  }

  package func answer(offer text: String) throws -> String {
    try failingOnError {
      let offer = try SessionDescription(parsing: text)
      let local = try open(asOfferer: false)
      let (answer, agreement) = try local.answer(offer)
      candidateSection = agreement.transportSection
      try gather()
      begin(agreement, local: local)
      return answer.description
    }
  }

  /// A candidate may come before the description that it belongs to.
  package func add(_ candidate: ICECandidate) throws(SDPError) {
    guard !candidate.candidate.trimmed.isEmpty else { return }
    let parsed = try Candidate(parsing: candidate.candidate)
    if state != .negotiating {
      transport?.ice.addRemote(parsed)
      drive()
    } else if parsed.isUsable, earlyCandidates.count < ICEAgent.mostRemoteCandidates, !earlyCandidates.contains(parsed)
    {
      earlyCandidates.append(parsed)
    }
  }

  /// Says goodbye, and returns once the sockets are closed.
  package func close() async {
    finish(.closed)
    await uncancelled { [released] in try? await released.value }
  }

  private func failingOnError(_ negotiate: () throws -> String) throws -> String {
    do {
      return try negotiate()
    } catch {
      finish(.closed)
      throw error
    }
  }

  private func open(asOfferer: Bool) throws(ConnectionError) -> LocalSession {
    guard state == .negotiating, transport == nil else { throw .closed }
    guard !plan.feeds.isEmpty || !plan.receivedCodecs.isEmpty else { throw .nothingToNegotiate }
    guard Descriptors.hasRoom else { throw .outOfDescriptors(limit: Descriptors.limit) }
    let transport = SecureTransport(on: loop, isOfferer: asOfferer) { self.drive() }
    let local = plan.session(credentials: transport.ice.credentials)
    (self.transport, self.local) = (transport, local)
    timer = LoopTimer(on: loop) { self.drive() }
    return local
  }

  private func gather() throws(ConnectionError) {
    guard transport?.ice.gather() == true else { throw .noNetwork }
    drive()
  }

  private func begin(_ agreement: Agreement, local: LocalSession) {
    streams = agreement.media.compactMap { agreed in
      local.media.first { $0.kind == agreed.kind }.flatMap { StreamParameters(agreed, local: $0) }
    }
    change(to: .connecting)
    for stream in streams where stream.receives {
      let track = RemoteTrack(codec: stream.format.codec, h264: plan.configuration.h264) { [weak self, loop] in
        loop.post { [weak self] in self?.assumeIsolated { $0.askForKeyFrame() } }
      }
      remoteTracks[track.kind] = track
      eventSink.yield(.remoteTrack(track))
    }
    transport?.start(agreement, at: .now)
    for candidate in earlyCandidates { transport?.ice.addRemote(candidate) }
    earlyCandidates = []
    drive()
  }

  private func startMedia(at now: Instant) {
    session = RTPSession(streams: streams, name: local?.streamName ?? "", ntp: Self.ntp, at: now)
    subscriptions = sentCodecs.compactMap { codec in
      plan.feeds[codec.kind]?.subscribe(to: codec, on: loop) { batch in self.assumeIsolated { $0.send(batch) } }
    }
    change(to: .connected)
  }

  private func send(_ batch: PacketBatch) {
    session?.send(batch, at: .now)
    drive()
  }

  private func askForKeyFrame() {
    session?.requestKeyFrame()
    drive()
  }

  /// Reads what came, hands it on, sends what is due, and sets the timer. Nothing that it calls re-enters it.
  private func drive() {
    guard let transport else { return }
    let now = Instant.now
    do {
      while let event = try transport.next(into: &packet, at: now) {
        switch event {
        case .packet: session?.receive(packet.span, at: now)
        case .connected: startMedia(at: now)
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
    deliverSessionEvents(at: now)
    while session?.writeNextPacket(to: &packet, at: now) == true { transport.send(&packet) }
    timer?.set(to: earliest(transport.deadline, session?.deadline))
  }

  private func deliverSessionEvents(at now: Instant) {
    for event in session?.takeEvents(at: now) ?? [] {
      switch event {
      case .received(let batch): remoteTracks[batch.codec.kind]?.deliver(batch)
      case .keyFrameRequested:
        for codec in sentCodecs where codec.kind == .video { plan.feeds[.video]?.requestKeyFrame(in: codec) }
      }
    }
  }

  private func change(to state: ConnectionState) {
    self.state = state
    eventSink.yield(.state(state))
  }

  private func finish(_ final: ConnectionState) {
    guard !state.isFinal else { return }
    deliverSessionEvents(at: .now)
    timer.take()?.cancel()
    for subscription in subscriptions { subscription.cancel() }
    subscriptions = []
    for track in remoteTracks.values { track.end() }
    if let transport = transport.take() {
      for var goodbye in session?.goodbyes(at: .now) ?? [] { transport.send(&goodbye) }
      transport.close { [released] in released.succeed(()) }
    } else {
      released.succeed(())
    }
    change(to: final)
    eventSink.finish()
  }
}
