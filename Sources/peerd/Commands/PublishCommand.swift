import Basics
import Jobs
import RTP

extension Command {
  static let publish = Command(
    name: "publish", operands: "SOURCE...",
    summary: "Send files, a camera, an RTSP or piped stream, or the 'test' pattern to a room",
    settings: PublishJob.settings,
    examples: [
      "peerd publish test", "peerd publish clip.mp4 --loop --to wss://example.org:8443/room --room lab --user cam",
      "peerd publish /dev/video0 --size 1280x720 --audio-from alsa:default", "rpicam-vid -t 0 -o - | peerd publish -",
    ]
  ) { settings, output in
    let job = try PublishJob(settings)
    return {
      let publication = Publication(job)
      let line = PublishStatusLine(publication)
      try await Output.showing(line.text) {
        try await publication.run { await output.announce($0, room: job.seat.room) }
      }
      output.result(json: await publication.status.json, text: nil)
    }
  }
}

/// State, position, frame rate, bitrate and loss, with the rates taken over the last two seconds.
private actor PublishStatusLine {
  private let publication: Publication
  private var history: [(time: Instant, frames: Int, bytes: Int)] = []

  init(_ publication: Publication) { self.publication = publication }

  func text() async -> String {
    let status = await publication.status
    guard let streams = status.connections.first?.outbound, !streams.isEmpty else { return status.state.rawValue }
    let now = (
      time: Instant.now, frames: streams[.video]?.framesSent ?? 0, bytes: streams.values.reduce(0) { $0 + $1.bytesSent }
    )
    history = history.filter { $0.bytes <= now.bytes }.suffix(4) + [now]
    let seconds = max(0.001, (now.time - history[0].time).inSeconds)
    let loss = status.connections.flatMap(\.outbound.values).compactMap(\.fractionLost).max() ?? 0
    let parts = [
      status.state.rawValue, status.position.clockText + (status.length.map { " / " + $0.clockText } ?? ""),
      streams[.video].map { _ in "\((Double(now.frames - history[0].frames) / seconds).fixed(0)) fps" },
      "\((Double(now.bytes - history[0].bytes) * 8 / 1000 / seconds).fixed(0)) kbit/s",
      "\((loss * 100).fixed(1))% loss",
      status.source == .playing ? nil : status.source == .paused ? "paused" : "no signal",
      status.framesDropped > 0 ? "\(status.framesDropped) dropped" : nil,
    ]
    return parts.compactMap { $0 }.joined(separator: "  ")
  }
}

extension Publication.Status {
  fileprivate var json: JSONValue {
    let connections = connections.map { connection -> JSONValue in
      ["audio": connection.outbound[.audio]?.json ?? .null, "video": connection.outbound[.video]?.json ?? .null]
    }
    return ["event": "ended", "framesDropped": JSONValue(framesDropped), "connections": .array(connections)]
  }
}

extension OutboundStatistics {
  fileprivate var json: JSONValue {
    [
      "codec": .string(codec.rawValue), "framesSent": JSONValue(framesSent), "keyFramesSent": JSONValue(keyFramesSent),
      "packetsSent": JSONValue(packetsSent), "bytesSent": JSONValue(bytesSent), "packetsLost": JSONValue(packetsLost),
      "pliCount": JSONValue(pliCount), "firCount": JSONValue(firCount),
      "roundTripTime": JSONValue(roundTripTime?.inSeconds, places: 4),
    ]
  }
}
