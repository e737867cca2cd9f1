import Basics
import MediaIO
import PeerCore
import RPC
import RTP
import RoomServer
import RoomSignaling

/// Sends a source through a room and back, decodes it, and judges what returned.
package struct LoopbackJob: Sendable {
  private static let via = Setting("via", "URL", "Go through this Room server (default: an embedded one)")
  private static let duration = Setting("duration", "SECONDS", "How long to send (default: 5)")
  private static let drain = Duration.milliseconds(500)

  package static let settings =
    [via] + Seat.settings + [duration, .audioFrom, .rtspTransport] + Encoding.settings + Impairment.settings

  private let source: Source
  private let microphone: Source?
  private let server: String?
  private let seat: Seat
  private let duration: Duration
  private var encoding = Encoding()
  private var impairment: Impairment?

  /// A short run of the test pattern.
  init(probing server: String, as seat: Seat) {
    (source, microphone, self.server, self.seat, duration) = (.test, nil, server, seat, .seconds(2))
  }

  package init(_ settings: Settings) throws {
    if settings.operands.count > 1 { throw UsageError.unexpectedOperand(settings.operands[1]) }
    (source, microphone, server) = (
      try settings.sources().first ?? .test, try settings.microphone(), settings.text(Self.via)
    )
    _ = try server.map { try WebURL(webSocket: $0) }
    (seat, duration) = (try Seat(settings, role: "loopback"), try settings.duration(Self.duration) ?? .seconds(5))
    (encoding, impairment) = (try Encoding(settings), try Impairment(settings))
    encoding.copy = .never  // The marks are drawn on decoded media.
  }

  package func run() async -> LoopbackReport {
    var report = LoopbackReport(source: source.description)
    var stage = LoopbackReport.Stage.source
    do {
      let programme = try await Programme([source], soundFrom: microphone, options: encoding.sourceOptions)
      // A filler picture that comes back right would prove nothing about the source.
      if let absence = programme.absences.first { throw absence }
      let stream = try encoding.makeStream(for: programme)
      stage = .signaling
      if let server {
        try await measure(programme, on: stream, via: server, into: &report)
      } else {
        var hosting = RoomServer.Configuration()
        hosting.listen = "127.0.0.1:0"
        try await hosting.whileServing { try await measure(programme, on: stream, via: $0.url, into: &report) }
      }
      report.judge()
    } catch is CancellationError {
      report.failure = (stage, "The test was interrupted. Run it again, and let it finish.")
    } catch {
      report.failure = (LoopbackReport.Stage(blamedFor: error) ?? stage, "\(error)")
    }
    return report
  }

  private func measure(
    _ programme: Programme, on stream: LocalStream, via url: String, into report: inout LoopbackReport
  ) async throws {
    let (start, meter) = (Instant.now, Meter(feeding: stream))
    var plan = ConnectionPlan(feeds: stream.feeds, receiving: programme.kinds, configuration: encoding.configuration)
    (plan.network, plan.impairment) = (seat.network, impairment)
    try await seat.whileJoined(at: url) { client in
      try await Link.run(plan, over: RoomEndpoint(.publisher(loopback: true), in: client)) { link in
        for track in await link.connection.remoteTracks.values {
          _ = track.onDecodedFrame { frame in if let frame { meter.receive(frame) } }
        }
        try await link.connected.value
        (report.connectTime, report.srtpProfile) = (.now - start, await link.connection.srtpProfile)

        let player = Player(programme, into: meter, kinds: programme.kinds, loops: false, limit: duration)
        defer { player.stop() }
        try await player.finished.value(unless: [stream.failure, link.lost])
        if case .noSignal(let reason) = player.status.state { throw reason }
        try await Task.sleep(for: impairment.map { Self.drain * 3 + ($0.delay + $0.jitter) * 2 } ?? Self.drain)
        report.record(
          meter.readings, statistics: await link.connection.statistics, kinds: programme.kinds,
          framesDropped: stream.framesDropped, start: start)
      }
    }
  }
}
