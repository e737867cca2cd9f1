import Basics
import ICEAgent
import RTP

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
  public static let mostConnections = 4096

  public nonisolated let configuration: MediaConfiguration
  public nonisolated let network: NetworkConfiguration
  /// For one reader. If it falls 65,536 events behind, the oldest are dropped.
  public nonisolated let events: AsyncStream<PeerEvent>

  private let eventSink: AsyncStream<PeerEvent>.Continuation
  private var connections: [String: (connection: PeerConnection, relay: Task<Void, Never>)] = [:]

  public init(
    configuration: MediaConfiguration = MediaConfiguration(), network: NetworkConfiguration = NetworkConfiguration()
  ) {
    (self.configuration, self.network) = (configuration, network)
    (events, eventSink) = AsyncStream.makeStream(bufferingPolicy: .bufferingNewest(65_536))
  }

  deinit {
    for (connection, _) in connections.values { Task { await connection.close() } }
    eventSink.finish()
  }

  /// The ids of the open connections, sorted.
  public var connectionIDs: [String] { connections.keys.sorted() }

  /// Opens a connection, and returns its SDP offer. Any number of connections can send one stream.
  public func generateOffer(
    connectionID: String, sending stream: LocalStream? = nil, receiving kinds: Set<MediaKind> = [.audio, .video],
    dataChannels: DataChannelMode = .off
  ) async throws -> String {
    try await open(connectionID, sending: stream, receiving: kinds, dataChannels: dataChannels) {
      try await $0.makeOffer()
    }
  }

  /// An answer that is refused leaves the connection waiting for a better one.
  public func processAnswer(_ sdp: String, connectionID: String) async throws {
    try await connection(connectionID).acceptAnswer(sdp)
  }

  /// Opens a connection for the other side's SDP offer, and returns the answer. For an open connection, the offer has
  /// to be an ICE restart.
  public func processOffer(
    _ sdp: String, connectionID: String, sending stream: LocalStream? = nil,
    receiving kinds: Set<MediaKind> = [.audio, .video], dataChannels: DataChannelMode = .off
  ) async throws -> String {
    if let (connection, _) = connections[connectionID], await connection.state != .negotiating {
      return try await connection.answer(offer: sdp)
    }
    return try await open(connectionID, sending: stream, receiving: kinds, dataChannels: dataChannels) {
      try await $0.answer(offer: sdp)
    }
  }

  /// For a connection whose offer and answer both have data channels. It need not be up yet: messages wait until it is.
  public func openDataChannel(
    _ label: String, options: DataChannel.Options = DataChannel.Options(), connectionID: String
  ) async throws -> DataChannel {
    try await connection(connectionID).openChannel(label, options: options)
  }

  /// Looks for a new path, as after a change of network, and returns the offer. Pass its answer to `processAnswer`.
  public func restartICE(connectionID: String) async throws -> String {
    try await connection(connectionID).restartICE()
  }

  public func addICECandidate(_ candidate: ICECandidate, connectionID: String) async throws {
    try await connection(connectionID).add(candidate)
  }

  public func statistics(connectionID: String) async throws -> MediaStatistics {
    try await connection(connectionID).statistics
  }

  package func remoteTracks(connectionID: String) async throws -> [RemoteTrack] {
    Array(try await connection(connectionID).remoteTracks.values)
  }

  /// Returns once the connection's sockets are closed and its last event is out. An unknown id is ignored.
  public func close(connectionID: String) async {
    guard let (connection, relay) = connections[connectionID] else { return }
    await connection.close()
    await relay.value
  }

  public func closeAll() async {
    for id in connectionIDs { await close(connectionID: id) }
  }

  private func connection(_ id: String) throws(ConnectionError) -> PeerConnection {
    guard let (connection, _) = connections[id] else { throw .unknownConnection(id: id) }
    return connection
  }

  private func open(
    _ id: String, sending stream: LocalStream?, receiving kinds: Set<MediaKind>, dataChannels: DataChannelMode,
    negotiate: (PeerConnection) async throws -> String
  ) async throws -> String {
    guard connections[id] == nil else { throw ConnectionError.connectionExists(id: id) }
    guard connections.count < Self.mostConnections else {
      throw ConnectionError.tooManyConnections(limit: Self.mostConnections)
    }
    var plan = ConnectionPlan(feeds: stream?.feeds ?? [:], receiving: kinds, configuration: configuration)
    (plan.network, plan.dataChannels) = (network, dataChannels)
    let connection = PeerConnection(plan)
    let relay = Task { [weak self] in
      for await event in connection.events { await self?.relay(event, from: id) }
    }
    connections[id] = (connection, relay)
    do {
      return try await negotiate(connection)
    } catch {
      await relay.value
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
