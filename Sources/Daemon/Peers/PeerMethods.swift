import Basics
import Interfaces
import MediaIO
import PeerCore
import PeerJobs

/// The bare engine's methods.
extension ControlMethods {
  private static let mostConnections = 1024

  func peerGenerateOffer(_ params: PeerOptions) async throws -> String { try await open(params, offer: nil) }

  func peerProcessOffer(_ params: PeerOffer) async throws -> String {
    if let session = daemon.peers[params.connectionId] { return try await session.answerRestart(params.sdp) }
    return try await open(PeerOptions(decoding: params.encoded()), offer: params.sdp)
  }

  func peerProcessAnswer(_ params: ControlAPIPeerProcessAnswerParams) async throws {
    try await session(params.connectionId).accept(answer: params.sdp)
  }

  func peerAddIceCandidate(_ params: PeerCandidate) async throws {
    let candidate = ICECandidate(
      candidate: params.candidate, sdpMid: params.sdpMid, sdpMLineIndex: params.sdpMLineIndex.map(Int.init))
    try await session(params.connectionId).peer.addICECandidate(candidate, connectionID: params.connectionId)
  }

  func peerStats(_ params: PeerReference) async throws -> JSONValue {
    let session = try session(params.connectionId)
    let statistics = try await session.peer.statistics(connectionID: session.id)
    return ["state": .string(session.state.name), "sent": statistics.json, "received": statistics.receivedJSON]
  }

  func peerClose(_ params: PeerReference) async throws { try await session(params.connectionId).close() }

  func session(_ id: String) throws(ConnectionError) -> PeerSession {
    guard let session = daemon.peers[id] else { throw .unknownConnection(id: id) }
    return session
  }

  private func open(_ options: PeerOptions, offer: String?) async throws -> String {
    let id = options.connectionId
    guard (1...256).contains(id.utf8.count) else {
      throw DaemonError(.invalidParams, "'connectionId' has 1 to 256 bytes.")
    }
    let named = JobSpec(.publish, options: options.encoded())
    let sends = named.values["source"] != nil
    var spec = named
    if !sends { spec.values["source"] = ["test"] }
    guard case .publish(let job) = try await checked(spec, confining: named) else { throw CancellationError() }
    var recording: RecordingOptions?
    if let file = options.record.map({ absolutePath($0) }) {
      try await daemon.confinement.check(path: file)
      recording = try await PeerSession.recordingOptions(for: file, user: id)
    }
    // After the last wait, so that no other request can take the id or the place meanwhile.
    guard daemon.peers[id] == nil else { throw ConnectionError.connectionExists(id: id) }
    guard daemon.peers.count < Self.mostConnections else {
      throw ConnectionError.tooManyConnections(limit: Self.mostConnections)
    }
    let session = PeerSession(
      id: id, job: job, recording: recording, trickles: options.trickle, owner: client, events: daemon.events)
    daemon.peers[id] = session
    return try await session.open(
      offer: offer, sources: sends ? daemon.supervisor.sources : nil, dataChannels: options.dataChannelMode
    ) { [daemon] in
      daemon.peers[id] = nil
    }
  }
}
