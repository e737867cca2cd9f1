import Basics
import Interfaces
import MediaIO
import PeerCore
import PeerJobs
import PeerRuntime
import PeerTracks

/// A connection whose signaling is a client's business, with its source and its file.
@ControlActor
final class PeerSession {
  /// Signaling may be carried by hand.
  private static let maxNegotiation = Duration.seconds(300)
  private static let maxGathering = Duration.seconds(3)

  let id: String
  let peer: Peer
  private(set) var state = ConnectionState.negotiating
  /// The connection outlives the socket that opened it.
  private(set) weak var owner: ControlClient?
  let events: EventHub

  let channels: PeerChannels

  private let job: PublishJob
  private let trickles: Bool
  private var recording: RecordingOptions?
  private var playout: Playout?
  private var recorder: Recorder?
  private var candidates: [ICECandidate] = []
  private var failure: (any Error)?
  private var replied: Promise<Void>?
  private var follower: Task<Void, Never>?
  private let gathered = Promise<Void>()
  private let connected = Promise<Void>()

  init(
    id: String, job: PublishJob, recording: RecordingOptions?, trickles: Bool, owner: ControlClient, events: EventHub
  ) {
    (self.id, self.job, self.trickles, self.owner, self.events) = (id, job, trickles, owner, events)
    peer = Peer(configuration: job.encoding.configuration, network: job.seat.network)
    channels = PeerChannels(connectionID: id, owner: owner, events: events)
    self.recording = recording
    replied = trickles ? owner.reply : nil
  }

  /// Returns this side's SDP. `whenOver` is called once, even if this throws.
  func open(
    offer: String?, sources: SourcePool?, dataChannels: DataChannelMode, whenOver: @escaping @ControlActor () -> Void
  ) async throws -> String {
    do {
      if let sources {
        try await openingSource { @ControlActor [self] in playout = try await Playout(job, from: sources) }
      }
      let stream = await playout?.stream
      let kinds: Set<MediaKind> =
        recording?.wave != nil ? [.audio] : recording != nil || stream == nil ? [.audio, .video] : []
      let sdp =
        if let offer {
          try await peer.processOffer(
            offer, connectionID: id, sending: stream, receiving: kinds, dataChannels: dataChannels)
        } else {
          try await peer.generateOffer(connectionID: id, sending: stream, receiving: kinds, dataChannels: dataChannels)
        }
      if offer != nil { try await startRecording() }
      follower = Task { await follow(whenOver: whenOver) }
      return try await completed(sdp)
    } catch {
      await peer.closeAll()
      await playout?.close()
      if follower == nil { whenOver() }
      throw error
    }
  }

  func accept(answer: String) async throws {
    try await peer.processAnswer(answer, connectionID: id)
    try await startRecording()
  }

  func answerRestart(_ offer: String) async throws -> String {
    guard follower != nil, !state.isFinal else { throw ConnectionError.connectionExists(id: id) }
    replied = owner?.reply
    return try await peer.processOffer(offer, connectionID: id)
  }

  func close() async {
    // The reply to a batch waits for this, so this cannot wait for the reply.
    replied?.succeed(())
    await peer.closeAll()
    await follower?.value
  }

  private func completed(_ sdp: String) async throws -> String {
    guard !trickles else { return sdp }
    _ = try await within(Self.maxGathering) { [gathered] in try await gathered.value }
    return ICEFragment.inlining((candidates, isComplete: true), in: sdp)
  }

  private func startRecording() async throws {
    let tracks = try await peer.remoteTracks(connectionID: id)
    guard var options = recording.take(), !tracks.isEmpty, !state.isFinal else { return }
    options.codecs = tracks.map(\.mediaCodec)
    let recorder = Recorder(tracks, options: options, report: events.reporter(connection: id, owner: owner))
    self.recorder = recorder
    Task { await end(after: { try await recorder.finished.value }) }
  }

  private func end(after work: () async throws -> Void) async {
    do { try await work() } catch is CancellationError {} catch { failure = failure ?? error }
    await peer.closeAll()
  }

  private func play() async throws {
    guard try await within(Self.maxNegotiation, { [connected] in try await connected.value }) != nil else {
      throw DaemonError(.failed, "No answer came in \(Self.maxNegotiation.spoken). Open the connection again.")
    }
    guard let playout else { return try await Promise<Void>().value }
    try await playout.play()
    try await Task.sleep(for: .milliseconds(300))  // For the last packets.
  }

  private func follow(whenOver: @ControlActor () -> Void) async {
    let playing = Task { await end(after: play) }
    for await event in peer.events {
      try? await replied?.value
      handle(event)
      if state.isFinal { break }
    }
    playing.cancel()
    await playout?.close()
    do { try await recorder?.finish() } catch { failure = failure ?? error }
    if let failure { Log.warning("The connection \(id.quoted) failed. \(failure)") }
    whenOver()
    announceState()
  }

  private func handle(_ event: PeerEvent) {
    switch event {
    case .localCandidate(let candidate, _):
      if !trickles, gathered.result == nil { candidates.append(candidate) }
      let wire = PeerCandidate(
        connectionId: id, candidate: candidate.candidate, sdpMid: candidate.sdpMid,
        sdpMLineIndex: candidate.sdpMLineIndex.map { Int32(clamping: $0) })
      if trickles || gathered.result != nil { events.send(.peerIceCandidate(wire), owner: owner) }
    case .gatheringFinished:
      gathered.succeed(())
      if trickles { events.send(.peerGatheringFinished(PeerReference(connectionId: id)), owner: owner) }
    case .stateChanged(let next, _):
      state = next
      if case .failed(let error) = next { failure = failure ?? error }
      if next == .connected { connected.succeed(()) }
      if !next.isFinal { announceState() }
    case .dataChannel(let channel, _): channels.adopt(channel, isRemote: true)
    default: break
    }
  }

  private func announceState() {
    let event = ControlAPIPeerStateChangedEvent(
      connectionId: id, state: failure == nil ? state.name : "failed", error: failure.map(explanation))
    events.send(.peerStateChanged(event), owner: owner)
  }

  /// Makes the file's folder.
  static func recordingOptions(for path: String, user: String) async throws -> RecordingOptions {
    let name = path.split(separator: "/").last ?? ""
    let dot = name.lastIndex(of: ".") ?? name.endIndex
    let ending = String(name[dot...].dropFirst())
    guard ["webm", "mkv", "wav"].contains(ending.lowercased()), !path.utf8.contains(0) else {
      throw DaemonError(.invalidParams, "'record' cannot be \(path.quoted). Name a .webm, .mkv or .wav file.")
    }
    let folder = Files.folder(of: path)
    _ = try await FileCalls.run(on: folder) { try RecordingFolder(creating: folder) }
    var options = RecordingOptions(folder: folder, room: "", user: user, codecs: [])
    (options.fileName, options.wave) = (
      (String(name[..<dot]), ending), ending.lowercased() == "wav" ? WaveFormat() : nil
    )
    return options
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
