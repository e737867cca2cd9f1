import Basics
import ICEAgent
import PeerTracks
import RTP

/// Something that has happened to one of a peer's connections.
public enum PeerEvent: Sendable {
  /// Send it to the other side, after the description that it belongs to.
  case localCandidate(ICECandidate, connectionID: String)
  case gatheringFinished(connectionID: String)
  case stateChanged(ConnectionState, connectionID: String)
  case remoteTrack(RemoteTrack, connectionID: String)
  /// The other side opened it. Keep it, or it closes.
  case dataChannel(DataChannel, connectionID: String)
}

/// The engine: WebRTC connections by id, for any signaling.
///
/// A connection holds sockets until it is closed, by `close` or by the other side, or until it fails.
public actor Peer {
  /// How many connections it can hold at once.
  public static let mostConnections = 4096

  /// The media settings of its connections.
  public nonisolated let configuration: MediaConfiguration
  /// The network settings of its connections.
  public nonisolated let network: NetworkConfiguration
  /// For one reader. If it falls 65,536 events behind, the oldest are dropped.
  public nonisolated let events: AsyncStream<PeerEvent>

  private struct Entry {
    let connection: PeerConnection
    let relay: Task<Void, Never>
    /// Whether this side has begun the first exchange, and not taken it back.
    var hasBegun = false
  }

  private let eventSink: AsyncStream<PeerEvent>.Continuation
  private var connections: [String: Entry] = [:]

  /// A peer with no connections yet.
  public init(
    configuration: MediaConfiguration = MediaConfiguration(), network: NetworkConfiguration = NetworkConfiguration()
  ) {
    self.configuration = configuration
    self.network = network
    (events, eventSink) = AsyncStream.makeStream(bufferingPolicy: .bufferingNewest(65_536))
  }

  deinit {
    for entry in connections.values { Task { await entry.connection.close() } }
    eventSink.finish()
  }

  /// The ids of the open connections, sorted.
  public var connectionIDs: [String] { connections.keys.sorted() }

  /// Opens a connection, and returns its SDP offer. Any number of connections can send one stream.
  public func generateOffer(
    connectionID: String, sending stream: LocalStream? = nil, receiving kinds: Set<MediaKind> = [.audio, .video],
    dataChannels: DataChannelMode = .off
  ) async throws -> String {
    try open(connectionID: connectionID, sending: stream, receiving: kinds, dataChannels: dataChannels)
    return try await makeOffer(connectionID: connectionID)
  }

  /// Opens a connection and negotiates nothing yet, so that tracks can be added before `makeOffer` or `processOffer`.
  public func open(
    connectionID: String, sending stream: LocalStream? = nil, receiving kinds: Set<MediaKind> = [.audio, .video],
    dataChannels: DataChannelMode = .off
  ) throws {
    try open(connectionID: connectionID, tracks: stream?.tracks() ?? [], receiving: kinds, dataChannels: dataChannels)
  }

  /// Returns an offer for an open connection, with its tracks as they are now. Pass its answer to `processAnswer`.
  public func makeOffer(connectionID: String) async throws -> String {
    try await negotiate(connectionID) { try await $0.makeOffer() }
  }

  /// Takes back an offer that has no answer yet.
  public func rollBackOffer(connectionID: String) async throws {
    try await connection(connectionID).rollBack()
    connections[connectionID]?.hasBegun = false
  }

  /// An answer that is refused leaves the connection waiting for a better one.
  public func processAnswer(_ sdp: String, connectionID: String) async throws {
    try await connection(connectionID).acceptAnswer(sdp)
  }

  /// Returns the answer to the other side's SDP offer. An unknown id opens a connection, with the other arguments.
  ///
  /// On an open connection the offer may change the tracks and restart ICE. If an offer of this side's still waits for
  /// its answer, that is taken back, except for the first: see `rollBackOffer`.
  public func processOffer(
    _ sdp: String, connectionID: String, sending stream: LocalStream? = nil,
    receiving kinds: Set<MediaKind> = [.audio, .video], dataChannels: DataChannelMode = .off
  ) async throws -> String {
    if let entry = connections[connectionID] {
      let isInFirstExchange = await entry.connection.state == .negotiating
      if entry.hasBegun, isInFirstExchange { throw ConnectionError.connectionExists(id: connectionID) }
    } else {
      try open(connectionID: connectionID, sending: stream, receiving: kinds, dataChannels: dataChannels)
    }
    return try await negotiate(connectionID) { try await $0.answer(offer: sdp) }
  }

  /// For a connection whose offer and answer both have data channels. It need not be up yet: messages wait until it is.
  public func openDataChannel(
    _ label: String, options: DataChannel.Options = DataChannel.Options(), connectionID: String
  ) async throws -> DataChannel {
    try await connection(connectionID).openChannel(label, options: options)
  }

  /// Looks for a new path, as after a change of network, and returns the offer. Pass its answer to `processAnswer`.
  public func restartICE(connectionID: String) async throws -> String {
    try await connection(connectionID).makeOffer(restartingICE: true)
  }

  /// Adds a candidate of the other side's, before or after its description.
  public func addICECandidate(_ candidate: ICECandidate, connectionID: String) async throws {
    try await connection(connectionID).add(candidate)
  }

  /// A connection's figures so far.
  public func statistics(connectionID: String) async throws -> MediaStatistics {
    try await connection(connectionID).statistics
  }

  /// Returns once the connection's sockets are closed and its last event is out. An unknown id is ignored.
  public func close(connectionID: String) async {
    guard let entry = connections[connectionID] else { return }
    await entry.connection.close()
    await entry.relay.value
  }

  /// Ends every connection.
  public func closeAll() async {
    for id in connectionIDs { await close(connectionID: id) }
  }

  package func connection(_ id: String) throws(ConnectionError) -> PeerConnection {
    guard let connection = connections[id]?.connection else { throw .unknownConnection(id: id) }
    return connection
  }

  package func open(
    connectionID id: String, tracks: [Track], receiving kinds: Set<MediaKind>, dataChannels: DataChannelMode
  ) throws {
    guard connections[id] == nil else { throw ConnectionError.connectionExists(id: id) }
    guard connections.count < Self.mostConnections else {
      throw ConnectionError.tooManyConnections(limit: Self.mostConnections)
    }
    var plan = ConnectionPlan(tracks: tracks, receiving: kinds, configuration: configuration)
    plan.network = network
    plan.dataChannels = dataChannels
    // A connection raises a few dozen events, and one for each track and data channel.
    let (events, sink) = AsyncStream.makeStream(of: PeerConnection.Event.self)
    let connection = PeerConnection(plan) { event in
      sink.yield(event)
      if case .state(let state) = event, state.isFinal { sink.finish() }
    }
    let relay = Task { [weak self] in
      for await event in events { await self?.relay(event, from: id) }
    }
    connections[id] = Entry(connection: connection, relay: relay)
  }

  /// A first exchange that fails closes the connection. Its id is free again when this throws.
  private func negotiate(_ id: String, _ step: (PeerConnection) async throws -> String) async throws -> String {
    guard let entry = connections[id] else { throw ConnectionError.unknownConnection(id: id) }
    connections[id]?.hasBegun = true
    do {
      return try await step(entry.connection)
    } catch {
      if await entry.connection.state.isFinal { await entry.relay.value }
      throw error
    }
  }

  private func relay(_ event: PeerConnection.Event, from id: String) {
    switch event {
    case .candidate(let candidate): eventSink.yield(.localCandidate(candidate, connectionID: id))
    case .gatheringFinished: eventSink.yield(.gatheringFinished(connectionID: id))
    case .remoteTrack(let track): eventSink.yield(.remoteTrack(track, connectionID: id))
    case .dataChannel(let channel): eventSink.yield(.dataChannel(channel, connectionID: id))
    case .state(let state):
      if state.isFinal { connections[id] = nil }
      eventSink.yield(.stateChanged(state, connectionID: id))
    }
  }
}
