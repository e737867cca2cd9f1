import Basics
import Interfaces
import MediaIO
import PeerCore
import PeerJobs
import PeerRuntime
import PeerTracks

/// A connection whose signaling is a client's business, with its sources and its files.
@ControlActor
final class PeerSession {
  /// Signaling may be carried by hand.
  private static let maxNegotiation = Duration.seconds(300)

  let id: String
  let peer: Peer
  let channels: PeerChannels
  private(set) var state = ConnectionState.negotiating

  private let notifier: PeerNotifier
  private let candidates: PeerCandidates
  private let sources = PeerSources()
  private let recorders: StreamRecorders?
  /// The kinds that its file can hold. Nil if it does not record.
  private let recordedKinds: Set<MediaKind>?
  /// Several sockets may negotiate on one connection.
  private let turns = Turns()
  private var remoteTracks: [RemoteTrack] = []
  private var hasAskedForOffer = false
  private var failure: (any Error)?
  private var follower: Task<Void, Never>?
  private let connected = Promise<Void>()

  init(id: String, job: PublishJob, recording: RecordingOptions?, owner: ControlClient, events: EventHub) {
    self.id = id
    peer = Peer(configuration: job.encoding.configuration, network: job.seat.network)
    channels = PeerChannels(connectionID: id, owner: owner, events: events)
    notifier = PeerNotifier(owner: owner, events: events)
    candidates = PeerCandidates(connectionID: id, notifier: notifier)
    recorders = recording.map { StreamRecorders($0, report: events.reporter(connection: id, owner: owner)) }
    recordedKinds = recording.map { $0.wave == nil ? [.audio, .video] : [.audio] }
  }

  /// Answers `offer`, or makes one, and returns this side's SDP. `whenOver` is called once, even if this throws.
  func open(
    offer: String?, options: PeerOptions, for client: ControlClient, openSource: () async throws -> SourceStream?,
    whenOver: @escaping @ControlActor () -> Void
  ) async throws -> String {
    do {
      let source = try await openSource()
      let tracks = try source?.stream.tracks() ?? []
      if let source { sources.add(source, tracks: tracks, isFirst: true) }
      let kinds = recordedKinds ?? (source == nil ? [.audio, .video] : [])
      try await peer.open(connectionID: id, tracks: tracks, receiving: kinds, dataChannels: options.dataChannelMode)
      return try await turn(for: client) {
        let sdp =
          if let offer { try await peer.processOffer(offer, connectionID: id) } else {
            try await peer.makeOffer(connectionID: id)
          }
        follower = Task { await follow(whenOver: whenOver) }
        if offer != nil { try await applyExchange() }
        return try await withCandidates(sdp, trickles: options.trickle)
      }
    } catch {
      await peer.closeAll()
      await sources.closeAll()
      if follower == nil { whenOver() }
      throw error
    }
  }

  func makeOffer(restartingICE: Bool, trickles: Bool, for client: ControlClient) async throws -> String {
    try checkIsOpen()
    return try await turn(for: client) {
      let sdp = try await restartingICE ? peer.restartICE(connectionID: id) : peer.makeOffer(connectionID: id)
      return try await withCandidates(sdp, trickles: trickles)
    }
  }

  /// If both sides have offered at once, this side's offer is taken back, and a new one is asked for.
  func answer(offer: String, trickles: Bool, for client: ControlClient) async throws -> String {
    guard follower != nil, !state.isFinal else { throw ConnectionError.connectionExists(id: id) }
    return try await turn(for: client) {
      let sdp = try await peer.processOffer(offer, connectionID: id)
      try await applyExchange()
      return try await withCandidates(sdp, trickles: trickles)
    }
  }

  func accept(answer: String, for client: ControlClient) async throws {
    try await turn(for: client) {
      try await peer.processAnswer(answer, connectionID: id)
      try await applyExchange()
    }
  }

  func rollBack(for client: ControlClient) async throws {
    try await turn(for: client) {
      guard try await peer.awaitsAnswer(connectionID: id) else {
        throw DaemonError(.failed, "No offer of \(id.quoted) waits for an answer, so there is none to take back.")
      }
      try await peer.rollBackOffer(connectionID: id)
    }
  }

  /// Adds all of the tracks or none.
  func add(_ tracks: [Track], of source: SourceStream, for client: ControlClient) async throws {
    try await turn(for: client) {
      try checkIsOpen()
      sources.add(source, tracks: tracks, isFirst: false)
      do {
        for track in tracks { _ = try await peer.add(track, connectionID: id) }
      } catch {
        for track in tracks { await discardTrack(id: track.id) }
        throw error
      }
    }
  }

  func removeTrack(id trackID: String, for client: ControlClient) async throws {
    try await turn(for: client) {
      guard try await peer.sentTracks(connectionID: id).contains(where: { $0.id == trackID }) else {
        throw DaemonError(.notFound, "\(id.quoted) sends no track \(trackID.quoted). 'peer.tracks' has their ids.")
      }
      await discardTrack(id: trackID)
    }
  }

  func close() async {
    // The reply to a batch waits for this, and the last notifications come before it.
    notifier.release()
    await peer.closeAll()
    await follower?.value
  }

  private func checkIsOpen() throws(ConnectionError) {
    guard follower != nil, !state.isFinal else { throw .unknownConnection(id: id) }
  }

  /// Makes one change at a time, and then says if the connection needs an offer.
  private func turn<Value>(for client: ControlClient?, _ change: @ControlActor () async throws -> Value) async throws
    -> Value
  {
    try await turns.take {
      if let client { notifier.hold(for: client) }
      let value = try await change()
      await askForOfferIfNeeded()
      return value
    }
  }

  /// As in a browser, it asks once, and not while an offer is out.
  private func askForOfferIfNeeded() async {
    guard let connection = try? await peer.connection(id) else { return }
    let isNeeded = await connection.awaitsAnswer ? false : await connection.needsOffer
    if isNeeded, !hasAskedForOffer { notifier.send(.peerNegotiationNeeded(PeerReference(connectionId: id))) }
    hasAskedForOffer = isNeeded
  }

  private func withCandidates(_ sdp: String, trickles: Bool) async throws -> String {
    try await candidates.complete(sdp, from: peer.connection(id).localCandidates, trickles: trickles)
  }

  /// Follows what an offer and its answer have changed.
  private func applyExchange() async throws {
    let received = try await peer.remoteTracks(connectionID: id)
    guard !state.isFinal else { return }
    for track in remoteTracks where !received.contains(where: { $0 === track }) {
      notifier.send(.peerRemoteTrackRemoved(PeerTrack(track, on: id)))
    }
    for track in received where !remoteTracks.contains(where: { $0 === track }) {
      notifier.send(.peerRemoteTrackAdded(PeerTrack(track, on: id)))
    }
    remoteTracks = received
    recorders?.follow(received)

    let sent = try await peer.sentTracks(connectionID: id).map(\.id)
    for trackID in sources.addedTrackIDs where !sent.contains(trackID) {
      await endTrack(id: trackID, error: DaemonError(.failed, "The other side refused the track. Check its codecs."))
    }
    if connected.result != nil { try await playSources() }
  }

  private func playSources() async throws {
    let agreed = try await peer.connection(id).sentCodecs.keys
    sources.play(agreed: Set(agreed)) { [self] ending in
      guard !ending.isFirst else { return await end(with: ending.error) }
      if let error = ending.error { Log.warning("A source of the connection \(id.quoted) failed. \(error)") }
      try? await turn(for: nil) {
        for trackID in ending.trackIDs where !state.isFinal { await endTrack(id: trackID, error: ending.error) }
      }
    }
  }

  private func endTrack(id trackID: String, error: (any Error)?) async {
    let event = ControlAPIPeerTrackEndedEvent(connectionId: id, trackId: trackID, error: error.map(explanation))
    notifier.send(.peerTrackEnded(event))
    await discardTrack(id: trackID)
  }

  /// The connection may have dropped it already.
  private func discardTrack(id trackID: String) async {
    try? await peer.removeTrack(id: trackID, connectionID: id)
    await sources.removeTrack(id: trackID)
  }

  private func end(with error: (any Error)?) async {
    failure = failure ?? error
    await peer.closeAll()
  }

  /// Starts the sources once the connection is up, and ends it if it never is, or if a file cannot be written.
  private func supervise() async {
    do {
      guard try await within(Self.maxNegotiation, { [connected] in try await connected.value }) != nil else {
        throw DaemonError(.failed, "No answer came in \(Self.maxNegotiation.spoken). Open the connection again.")
      }
      // This fails only on a connection that has just closed.
      try? await playSources()
      if let recorders { try await Promise<Void>().value(unless: [recorders.failure]) }
    } catch is CancellationError {
    } catch {
      await end(with: error)
    }
  }

  private func follow(whenOver: @ControlActor () -> Void) async {
    let supervising = Task { await supervise() }
    for await event in peer.events {
      handle(event)
      if state.isFinal { break }
    }
    supervising.cancel()
    await candidates.finish()
    await sources.closeAll()
    do { try await recorders?.finish() } catch { failure = failure ?? error }
    if let failure { Log.warning("The connection \(id.quoted) failed. \(failure)") }
    whenOver()
    announceState()
  }

  private func handle(_ event: PeerEvent) {
    switch event {
    case .stateChanged(let next, _):
      state = next
      if case .failed(let error) = next { failure = failure ?? error }
      if next == .connected { connected.succeed(()) }
      if !next.isFinal { announceState() }
    case .dataChannel(let channel, _): channels.adopt(channel, isRemote: true)
    case .localCandidate, .gatheringFinished, .remoteTrack: break
    }
  }

  private func announceState() {
    let event = ControlAPIPeerStateChangedEvent(
      connectionId: id, state: failure == nil ? state.name : "failed", error: failure.map(explanation))
    notifier.send(.peerStateChanged(event))
  }
}

extension ConnectionState {
  var name: String {
    switch self {
    case .negotiating: "negotiating"
    case .connecting: "connecting"
    case .connected: "connected"
    case .disconnected: "disconnected"
    case .failed: "failed"
    case .closed: "closed"
    }
  }
}
