import Basics
import PeerCore
import PeerJobs
import RTP

extension Command {
  private static let printMessages = Setting("print-messages", "Print the text that viewers send on data channels")

  static let publish = Command(
    name: "publish", operands: "SOURCE...",
    summary: "Send files, a camera, a stream or the 'test' pattern to Room, Tree and WHIP servers",
    settings: PublishJob.settings + [printMessages, .mediaThreads],
    mainOptions: ["to", "room", "user", "loop", "audio-from", "size", "video-bitrate", "listen"],
    examples: [
      "peerd publish test", "peerd publish clip.mp4 --loop --to wss://example.org:8443/room --room lab --user cam",
      "peerd publish /dev/video0 --size 1280x720 --audio-from alsa:default", "rpicam-vid -t 0 -o - | peerd publish -",
      "peerd publish wss://example.org:8443/room --room lab --from-user ana --to https://cdn.example/ana/whip",
    ]
  ) { settings, output in
    var job = try PublishJob(settings)
    if try settings.isOn(printMessages) { job.onDataChannel = output.printMessages }
    return { [job] in
      let publication = Publication(job)
      let line = PublishStatusLine(publication)
      try await output.reporting({ await publication.status.json(event: $0) }) {
        try await Output.showing(line.text) {
          try await publication.run { await output.announce($0, room: job.seat.room) }
        }
      }
    }
  }
}

extension Output {
  /// One line for each message, and one when the channel closes, so that a robot can stop when its driver is gone.
  @Sendable fileprivate func printMessages(of channel: DataChannel) {
    let label = JSONValue.string(channel.label)
    Task {
      while let message = await channel.receive() {
        guard case .text(let text) = message else {
          result(json: ["event": "message", "channel": label, "text": .null], text: nil)
          continue
        }
        result(json: ["event": "message", "channel": label, "text": .string(text)], text: text.printable)
      }
      result(json: ["event": "channelClosed", "channel": label], text: nil)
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
      status.connections.compactMap(\.videoLimitedBy).first.map { "limited by the \($0.rawValue)" },
      status.source == .playing ? nil : status.source == .paused ? "paused" : "no signal",
      status.framesDropped > 0 ? "\(status.framesDropped) dropped" : nil,
    ]
    return parts.compactMap { $0 }.joined(separator: "  ")
  }
}
