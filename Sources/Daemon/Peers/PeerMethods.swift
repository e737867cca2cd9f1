import Basics
import Interfaces
import MediaIO
import PeerCore
import PeerJobs

/// The methods that open, negotiate and close a connection.
extension ControlMethods {
  private static let maxConnections = 1024

  func peerGenerateOffer(_ params: PeerOptions) async throws -> String { try await open(params, offer: nil) }

  func peerProcessOffer(_ params: PeerOffer) async throws -> String {
    if let session = daemon.peers[params.connectionId] {
      return try await session.answer(offer: params.sdp, trickles: params.trickle, for: client)
    }
    return try await open(PeerOptions(decoding: params.encoded()), offer: params.sdp)
  }

  func peerProcessAnswer(_ params: ControlAPIPeerProcessAnswerParams) async throws {
    try await session(params.connectionId).accept(answer: params.sdp, for: client)
  }

  func peerCreateOffer(_ params: ControlAPIPeerCreateOfferParams) async throws -> String {
    try await session(params.connectionId).makeOffer(
      restartingICE: params.iceRestart, trickles: params.trickle, for: client)
  }

  func peerRollback(_ params: PeerReference) async throws {
    try await session(params.connectionId).rollBack(for: client)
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

  func openSource(of job: PublishJob) async throws -> SourceStream {
    try await openingSource { [pool = daemon.sources] in try await SourceStream(job, from: pool) }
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
    let job = try await daemon.confinement.readPublishJob(spec, named: named)
    var recording: RecordingOptions?
    if let file = options.record.map({ absolutePath($0) }) {
      try await daemon.confinement.check(path: file)
      recording = try await recordingOptions(for: file, user: id)
    }
    // After the last wait, so that no other request can take the id or the place meanwhile.
    guard daemon.peers[id] == nil else { throw ConnectionError.connectionExists(id: id) }
    guard daemon.peers.count < Self.maxConnections else {
      throw ConnectionError.tooManyConnections(limit: Self.maxConnections)
    }
    let session = PeerSession(id: id, job: job, recording: recording, owner: client, events: daemon.events)
    daemon.peers[id] = session
    return try await session.open(offer: offer, options: options, for: client) {
      sends ? try await openSource(of: job) : nil
    } whenOver: { [daemon] in
      daemon.peers[id] = nil
    }
  }

  /// Makes the file's folder.
  private func recordingOptions(for path: String, user: String) async throws -> RecordingOptions {
    let name = path.split(separator: "/").last ?? ""
    let dot = name.lastIndex(of: ".") ?? name.endIndex
    let ending = String(name[dot...].dropFirst())
    guard ["webm", "mkv", "wav"].contains(ending.lowercased()), !path.utf8.contains(0) else {
      throw DaemonError(.invalidParams, "'record' cannot be \(path.quoted). Name a .webm, .mkv or .wav file.")
    }
    let folder = Files.folder(of: path)
    _ = try await FileCalls.run(on: folder) { try RecordingFolder(creating: folder) }
    var options = RecordingOptions(folder: folder, room: "", user: user, codecs: [])
    options.fileName = (String(name[..<dot]), ending)
    options.wave = ending.lowercased() == "wav" ? WaveFormat() : nil
    return options
  }
}
