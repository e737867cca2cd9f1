import Foundation
import PeerKit

/// Adds and removes tracks. Each named stream has a pattern of its own, whose frame numbers start where it is told.
actor TrackCommands {
  private var streams: [String: LocalStream] = [:]

  func run(_ name: String, _ command: JSONValue, on peer: Peer) async throws -> JSONValue {
    let id = command.text("connection")
    switch name {
    case "peer.track.add":
      let kind: MediaKind = command["kind"] == "audio" ? .audio : .video
      let stream = stream(named: command.text("stream"), firstNumber: command["first"]?.integer ?? 0)
      let track = try await peer.addTrack(kind, of: stream, streamName: command["stream"]?.string, connectionID: id)
      return .string(track.id)
    case "peer.track.remove": try await peer.removeTrack(id: command.text("track"), connectionID: id)
    case "peer.track.needsOffer": return .bool(try await peer.needsOffer(connectionID: id))
    case "peer.track.pause": isPatternPaused.store(command["paused"] == true, ordering: .relaxed)
    case "peer.track.statistics":
      return .array(try await peer.statistics(connectionID: id).tracks.map(describe))
    default: throw UnknownCommand()
    }
    return .null
  }

  private func stream(named name: String, firstNumber: Int) -> LocalStream {
    if let known = streams[name] { return known }
    let stream = LocalStream()
    streams[name] = stream
    Task { try await sendPattern(on: stream, firstNumber: firstNumber) }
    return stream
  }

  private func describe(_ track: TrackStatistics) -> JSONValue {
    [
      "track": .string(track.id), "mid": .string(track.mid), "kind": .string(track.kind.rawValue),
      "framesSent": JSONValue(track.outbound?.framesSent), "packetsLost": JSONValue(track.inbound?.packetsLost),
    ]
  }
}
