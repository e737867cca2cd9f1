import Foundation
import PeerKit

actor EngineCommands {
  private let peer: Peer
  private let stream = LocalStream()
  private let channels = ChannelCommands()
  private let tracks = TrackCommands()
  private let encoded = EncodedCommands()
  private var pattern: Task<Void, any Error>?
  private var videoTracks: [String: RemoteTrack] = [:]
  private var wantsEncoded: Set<String> = []

  init() {
    var configuration = MediaConfiguration()
    configuration.h264 = .ffmpeg()
    configuration.receivesSimulcast = true
    peer = Peer(configuration: configuration)
    Task { for await event in peer.events { await report(event) } }
  }

  func run(_ name: String, _ command: JSONValue) async throws -> JSONValue {
    if name.hasPrefix("peer.channel.") { return try await channels.run(name, command, on: peer) }
    if name.hasPrefix("peer.track.") { return try await tracks.run(name, command, on: peer) }
    if name.hasPrefix("peer.encoded.") { return try await encoded.run(name, command, on: peer) }
    let id = command.text("connection")
    let mode: DataChannelMode = ["on": .on, "legacy": .legacy][command.text("channels")] ?? .off
    let sent = command["send"] == true ? stream : nil
    let kinds: Set<MediaKind> = command["receive"] == false ? [] : [.audio, .video]
    if command["encoded"] == true { wantsEncoded.insert(id) }
    if sent != nil, pattern == nil { pattern = Task { [stream] in try await sendPattern(on: stream) } }
    switch name {
    case "peer.generateOffer":
      return .string(
        try await peer.generateOffer(connectionID: id, sending: sent, receiving: kinds, dataChannels: mode))
    case "peer.processOffer":
      return .string(
        try await peer.processOffer(
          command.text("sdp"), connectionID: id, sending: sent, receiving: kinds, dataChannels: mode))
    case "peer.open": try await peer.open(connectionID: id, sending: sent, receiving: kinds, dataChannels: mode)
    case "peer.makeOffer": return .string(try await peer.makeOffer(connectionID: id))
    case "peer.restartICE": return .string(try await peer.restartICE(connectionID: id))
    case "peer.processAnswer": try await peer.processAnswer(command.text("sdp"), connectionID: id)
    case "peer.addCandidate": try await peer.addICECandidate(command.candidate, connectionID: id)
    case "peer.close": await peer.close(connectionID: id)
    case "peer.list": return .array(await peer.connectionIDs.map(JSONValue.string))
    case "peer.mute": stream.setMuted(command["muted"] == true, command["kind"] == "audio" ? .audio : .video)
    case "peer.requestKeyFrame": videoTracks[id]?.requestKeyFrame()
    case "peer.statistics":
      let statistics = try await peer.statistics(connectionID: id)
      return [
        "roundTrip": statistics.outbound[.video]?.roundTripTime.map { .double($0 / .seconds(1)) } ?? .null,
        "reportsReceived": JSONValue(statistics.inbound[.video]?.reportsReceived),
        "packetsLost": JSONValue(statistics.inbound[.video]?.packetsLost),
      ]
    default: throw UnknownCommand()
    }
    return .null
  }

  private func report(_ event: PeerEvent) async {
    if case .stateChanged(let state, let id) = event, state.isFinal { videoTracks[id] = nil }
    switch event {
    case .localCandidate(let candidate, let id):
      emit(["event": "candidate", "connection": .string(id), "ice": (try? JSONValue(encoding: candidate)) ?? .null])
    case .gatheringFinished(let id): emit(["event": "gathered", "connection": .string(id)])
    case .stateChanged(.failed(let error), let id):
      emit(["event": "failed", "connection": .string(id), "reason": "\(error)"])
    case .stateChanged(let state, let id): emit(["event": "\(state)", "connection": .string(id)])
    case .dataChannel(let channel, _): await channels.adopt(channel)
    case .remoteTrack(let track, let id):
      if track.kind == .video { videoTracks[id] = track }
      if wantsEncoded.contains(id) {
        Task { [frames = track.encodedFrames()] in for await frame in frames { emit(describe(frame, on: id)) } }
      } else {
        Task { [frames = track.decodedFrames()] in
          for await frame in frames { emit(describe(frame, of: track, on: id)) }
          emit(["event": "trackEnded", "connection": .string(id), "track": .string(track.id)])
        }
      }
    }
  }
}
