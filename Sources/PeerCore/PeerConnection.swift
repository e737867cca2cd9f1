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
  /// Why STUN or TURN servers were left out.
  package private(set) var serverFailures: [any Error] = []

  private let loop = MediaLoop.next()
  private let plan: ConnectionPlan
  private let eventSink: AsyncStream<Event>.Continuation
  private let released = Promise<Void>()
  private var transport: SecureTransport?
  private var timer: LoopTimer?
  private var local: LocalSession?
  private var lastDescription: SessionDescription?
  private var agreement: Agreement?
  private var awaitsAnswer = false
  private var isOpeningAgent = false
  private var streams: [StreamParameters] = []
  private var session: RTPSession?
  private var subscriptions: [Subscription] = []
  private var candidateSection: (mid: String?, index: Int) = ("0", 0)
  private var earlyCandidates: [Candidate] = []
  private var packet: [UInt8] = []
  private var lastRoute: Route?

  package nonisolated var unownedExecutor: UnownedSerialExecutor { loop.asUnownedSerialExecutor() }

  package init(_ plan: ConnectionPlan) {
    self.plan = plan
    (events, eventSink) = AsyncStream.makeStream()
  }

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

  package func makeOffer() async throws -> String {
    try await failingOnError {
      let local = try await open(asOfferer: true)
      try gather()
      return describe(local.offer())
    }
  }

  package func acceptAnswer(_ text: String) throws {
    guard !state.isFinal else { throw ConnectionError.closed }
    guard awaitsAnswer, let local else { throw ConnectionError.unexpectedAnswer }
    let answer = try SessionDescription(parsing: text)
    if state == .negotiating {
      begin(try local.accept(answer), local: local)
    } else {
      useRestarted(try sameFarEnd(in: answer))
    }
  }

  /// For the first offer, and for one that restarts ICE.
  package func answer(offer text: String) async throws -> String {
    guard state == .negotiating else { return try await answer(restart: SessionDescription(parsing: text)) }
    return try await failingOnError {
      let offer = try SessionDescription(parsing: text)
      let local = try await open(asOfferer: false)
      let (answer, agreement) = try local.answer(offer)
      candidateSection = agreement.transportSection
      try gather()
      begin(agreement, local: local)
      return describe(answer)
    }
  }

  /// Returns an offer with new credentials. Media goes on by the old path, if it can, until a new one is found.
  package func restartICE() async throws -> String {
    let local = try await replaceAgent(asOfferer: true)
    guard let lastDescription else { throw ConnectionError.closed }
    return describe(lastDescription.restarting(with: local.credentials, version: local.version))
  }

  /// A candidate may come before the description that it belongs to.
  package func add(_ candidate: ICECandidate) throws(SDPError) {
    guard !candidate.candidate.trimmed.isEmpty else { return }
    let parsed = try Candidate(parsing: candidate.candidate)
    if state != .negotiating, !awaitsAnswer, !isOpeningAgent {
      transport?.newestAgent.addRemote(parsed)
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

  private func failingOnError(_ negotiate: () async throws -> String) async throws -> String {
    do {
      return try await negotiate()
    } catch {
      finish(.closed)
      throw error
    }
  }

  private func describe(_ description: SessionDescription) -> String {
    lastDescription = description
    return description.description
  }

  private func open(asOfferer: Bool) async throws(ConnectionError) -> LocalSession {
    guard state == .negotiating, transport == nil else { throw .closed }
    guard !plan.feeds.isEmpty || !plan.receivedCodecs.isEmpty else { throw .nothingToNegotiate }
    let agent = try await makeAgent(asOfferer: asOfferer)
    let local = plan.session(credentials: agent.credentials)
    (transport, self.local) = (
      SecureTransport(agent, allowsDTLS10: plan.network.allowsDTLS10, impairment: plan.impairment), local
    )
    timer = LoopTimer(on: loop) { self.drive() }
    return local
  }

  private func makeAgent(asOfferer: Bool) async throws(ConnectionError) -> ICEAgent {
    guard !isOpeningAgent else { throw .notConnected }
    isOpeningAgent = true
    let servers = await ReachableServers(plan.network)
    isOpeningAgent = false
    guard !state.isFinal, Descriptors.hasRoom else {
      servers.close()
      throw state.isFinal ? .closed : .outOfDescriptors(limit: Descriptors.limit)
    }
    (serverFailures, awaitsAnswer) = (servers.failures, asOfferer)
    return ICEAgent(on: loop, isControlling: asOfferer, network: plan.network, servers: servers) { self.drive() }
  }

  private func gather() throws {
    if plan.network.isRelayOnly, serverFailures.count == plan.network.servers.count, let failure = serverFailures.first
    {
      throw failure
    }
    guard transport?.newestAgent.gather() == true else {
      throw plan.network.ports.map(ConnectionError.portsInUse) ?? .noNetwork(interfaces: plan.network.interfaces)
    }
    drive()
  }

  private func replaceAgent(asOfferer: Bool) async throws -> LocalSession {
    guard state == .connected || state == .disconnected, var local else { throw ConnectionError.notConnected }
    let agent = try await makeAgent(asOfferer: asOfferer)
    (local.credentials, local.version) = (agent.credentials, local.version + 1)
    self.local = local
    transport?.restart(with: agent)
    try gather()
    return local
  }

  private func answer(restart offer: SessionDescription) async throws -> String {
    let remote = try sameFarEnd(in: offer)
    guard remote.credentials != agreement?.remote.credentials else { throw ConnectionError.cannotRenegotiate }
    let (answer, _) = try await replaceAgent(asOfferer: false).answer(offer)
    useRestarted(remote)
    return describe(answer.keepingRole(isClient: agreement?.isDTLSClient == true))
  }

  private func sameFarEnd(in description: SessionDescription) throws -> RemoteTransport {
    let remote = try description.remoteTransport()
    guard remote.fingerprints == agreement?.remote.fingerprints else { throw ConnectionError.cannotRenegotiate }
    return remote
  }

  private func useRestarted(_ remote: RemoteTransport) {
    agreement?.remote = remote
    transport?.newestAgent.setRemote(remote)
    useEarlyCandidates()
  }

  private func useEarlyCandidates() {
    for candidate in earlyCandidates { transport?.newestAgent.addRemote(candidate) }
    (earlyCandidates, awaitsAnswer) = ([], false)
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
    self.agreement = agreement
    transport?.start(agreement, at: .now)
    useEarlyCandidates()
  }

  private func startMedia(at now: Instant) {
    session = RTPSession(streams: streams, name: local?.streamName ?? "", ntp: Self.ntp, at: now)
    subscriptions = sentCodecs.compactMap { codec in
      plan.feeds[codec.kind]?.subscribe(to: codec, on: loop) { batch in self.assumeIsolated { $0.send(batch) } }
    }
    change(to: .connected)
  }

  private func resumeMedia() {
    guard state == .disconnected else { return }
    session?.requestKeyFrame()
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
    deliverSessionEvents(at: now)
    while session?.writeNextPacket(to: &packet, at: now) == true { transport.send(&packet) }
    timer?.set(to: earliest(transport.deadline, session?.deadline))
  }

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
