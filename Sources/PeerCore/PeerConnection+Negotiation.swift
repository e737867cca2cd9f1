import Basics
import EventLoop
import ICEAgent
import RPC
import RTP
import SDP

/// Offers, answers and candidates: everything up to the first packet, and ICE restarts.
extension PeerConnection {
  package func makeOffer() async throws -> String {
    try await failingOnError {
      let local = try await open(answering: nil)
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
      let local = try await open(answering: offer)
      let (answer, agreement) = try local.answer(offer)
      candidateSection = agreement.transportSection
      try gather()
      begin(agreement, local: local)
      return describe(answer)
    }
  }

  /// Returns an offer with new credentials. Media goes on by the old path, if it can, until a new one is found.
  package func restartICE() async throws -> String {
    let local = try await replaceAgent(answering: nil)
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

  /// What the STUN server has seen of this side.
  package var mappedAddresses: [HostAndPort] { transport?.newestAgent.mappedAddresses ?? [] }

  /// Why this connection's sockets may not send to any of these addresses, or nil if they may.
  package func refusal(ofDatagramTo destinations: [HostAndPort]) -> String? {
    transport?.newestAgent.refusal(ofDatagramTo: destinations)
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

  private func open(answering offer: SessionDescription?) async throws(ConnectionError) -> LocalSession {
    guard state == .negotiating, transport == nil else { throw .closed }
    guard !plan.feeds.isEmpty || !plan.receivedCodecs.isEmpty || plan.dataChannels != .off else {
      throw .nothingToNegotiate
    }
    let agent = try await makeAgent(answering: offer)
    let local = plan.session(credentials: agent.credentials)
    (transport, self.local) = (
      SecureTransport(agent, allowsDTLS10: plan.network.allowsDTLS10, impairment: plan.impairment), local
    )
    timer = LoopTimer(on: loop) { self.drive() }
    return local
  }

  private func makeAgent(answering offer: SessionDescription?) async throws(ConnectionError) -> ICEAgent {
    guard !isOpeningAgent else { throw .notConnected }
    isOpeningAgent = true
    let servers = await ReachableServers(plan.network)
    isOpeningAgent = false
    guard !state.isFinal, Descriptors.hasRoom else {
      servers.close()
      throw state.isFinal ? .closed : .outOfDescriptors(limit: Descriptors.limit)
    }
    serverFailures = servers.failures
    awaitsAnswer = offer == nil
    // A lite far end never leads, whoever made the offer (RFC 8445 §6.1.1).
    let isControlling = offer?.isLite ?? true
    return ICEAgent(on: loop, isControlling: isControlling, network: plan.network, servers: servers) { self.drive() }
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

  private func replaceAgent(answering offer: SessionDescription?) async throws -> LocalSession {
    guard state == .connected || state == .disconnected, var local else { throw ConnectionError.notConnected }
    let agent = try await makeAgent(answering: offer)
    (local.credentials, local.version) = (agent.credentials, local.version + 1)
    self.local = local
    transport?.restart(with: agent)
    try gather()
    return local
  }

  private func answer(restart offer: SessionDescription) async throws -> String {
    let remote = try sameFarEnd(in: offer)
    guard remote.credentials != agreement?.remote.credentials else { throw ConnectionError.cannotRenegotiate }
    let (answer, _) = try await replaceAgent(answering: offer).answer(offer)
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
    channels = agreement.data.map { ChannelTable(isDTLSClient: agreement.isDTLSClient, remoteLimit: $0.largestMessage) }
    transport?.start(agreement, at: .now)
    useEarlyCandidates()
  }
}
