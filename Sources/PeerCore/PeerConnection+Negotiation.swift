import Basics
import ICEAgent
import PeerRuntime
import PeerTracks
import SDP

/// Tracks, offers, answers and candidates.
///
/// A first offer or answer that fails closes the connection. A later one that fails leaves it as it was.
extension PeerConnection {
  /// One section is left for data channels.
  package static let maxTracks = SessionDescription.maxSections - 1

  /// Those that are sent, or will be after an exchange. One that the far end has rejected is no longer among them.
  package var tracks: [Track] {
    bindings.tracks.filter { track in connection.negotiator.tracks.contains { $0.id == track.id } }
  }

  package var awaitsAnswer: Bool { connection.negotiator.awaitsAnswer }

  /// Whether a track has come or gone that no exchange has covered.
  package var needsOffer: Bool { connection.negotiator.needsOffer }

  /// It is sent after the next exchange that has room for it, whichever side offers.
  package func add(_ track: Track) throws {
    guard !state.isFinal else { throw ConnectionError.closed }
    guard tracks.count < Self.maxTracks else { throw TrackError.tooManyTracks(limit: Self.maxTracks) }
    guard !tracks.contains(where: { $0.kind == track.kind && $0.streamName == track.streamName }) else {
      throw TrackError.streamHasKind(track.kind, streamName: track.streamName)
    }
    setTracks(tracks + [track])
  }

  /// It stops at once, and the far end learns of it with the next exchange.
  package func removeTrack(id: String) throws {
    guard tracks.contains(where: { $0.id == id }) else { throw TrackError.unknownTrack(id: id) }
    setTracks(tracks.filter { $0.id != id })
  }

  /// With `restartingICE`, media goes on by the old path, if it can, until a new one is found.
  package func makeOffer(restartingICE: Bool = false) async throws -> String {
    try await awaitOpening()
    guard !restartingICE || state == .connected || state == .disconnected else { throw ConnectionError.notConnected }
    return try await closingIfFirstFails {
      if restartingICE || path.newest == nil { try await openTransport(isControlling: true) }
      let offer = try connection.makeOffer(credentials: localCredentials())
      drive()
      return offer.description
    }
  }

  /// An answer that is refused leaves the connection waiting for a better one.
  package func acceptAnswer(_ text: String) throws {
    guard !state.isFinal else { throw ConnectionError.closed }
    guard awaitsAnswer else { throw ConnectionError.unexpectedAnswer }
    path.setRemote(try connection.accept(answer: SessionDescription(parsing: text), at: .now).remote)
    drive()
  }

  /// An offer of this side's that has no answer yet is taken back. New ICE credentials restart ICE.
  package func answer(offer text: String) async throws -> String {
    try await awaitOpening()
    return try await closingIfFirstFails {
      let offer = try SessionDescription(parsing: text)
      let remote = try connection.preview(offer: offer).remote
      rollBack()
      if remote.credentials != connection.negotiator.agreement?.remote.credentials {
        // A lite far end never leads, whoever made the offer (RFC 8445 §6.1.1).
        try await openTransport(isControlling: offer.isLite)
      }
      let (answer, agreement) = try connection.answer(offer: offer, credentials: localCredentials(), at: .now)
      path.setRemote(agreement.remote)
      drive()
      return answer.description
    }
  }

  /// Takes back an offer that has no answer yet, and the ICE restart that it began.
  package func rollBack() {
    connection.rollBack()
    path.rollBack()
  }

  /// A candidate may come before the description that it belongs to.
  package func add(_ candidate: ICECandidate) throws(SDPError) {
    guard !candidate.candidate.trimmed.isEmpty else { return }
    path.addRemote(try Candidate(parsing: candidate.candidate))
    drive()
  }

  private func setTracks(_ tracks: [Track]) {
    bindings.tracks = tracks
    connection.setTracks(tracks.map { OutgoingTrack($0, cname: connection.negotiator.cname) })
    flush()
  }

  private func closingIfFirstFails(_ negotiate: () async throws -> String) async throws -> String {
    do {
      guard !state.isFinal else { throw ConnectionError.closed }
      let hasMedia = !tracks.isEmpty || !plan.receivedCodecs.isEmpty
      guard state != .negotiating || hasMedia || plan.dataChannels != .off else {
        throw ConnectionError.nothingToNegotiate
      }
      return try await negotiate()
    } catch {
      if state == .negotiating { closeNow() } else if !awaitsAnswer { path.rollBack() }
      throw error
    }
  }

  private func localCredentials() throws(ConnectionError) -> ICECredentials {
    guard let credentials = path.newest?.credentials else { throw .closed }
    return credentials
  }

  private func awaitOpening() async throws {
    while let opening { try await opening.value }
  }

  private func openTransport(isControlling: Bool) async throws {
    let servers = await resolveServers()
    guard !state.isFinal, Descriptors.hasRoom else {
      servers.close()
      throw state.isFinal ? ConnectionError.closed : .outOfDescriptors(limit: Descriptors.limit)
    }
    serverFailures = servers.failures
    if isAttachedToLoop { localCandidates.restart() } else { attachToLoop() }
    let network = plan.network
    let transport: any ICETransport =
      if let make = plan.makeTransport {
        make(loop) { self.drive() }
      } else {
        ICEWithTCPFallback(on: loop, isControlling: isControlling, network: network, servers: servers) { self.drive() }
      }
    path.add(transport)

    if network.isRelayOnly, serverFailures.count == network.servers.count, let failure = serverFailures.first {
      throw failure
    }
    guard transport.gather() else {
      throw network.ports.map(ConnectionError.portsInUse) ?? .noNetwork(interfaces: network.interfaces)
    }
  }

  private func resolveServers() async -> ReachableServers {
    opening = Promise()
    path.expectsTransport = true
    defer {
      path.expectsTransport = false
      opening.take()?.succeed(())
    }
    return await ReachableServers(plan.network)
  }
}
