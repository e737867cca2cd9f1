import Basics
import MediaIO
import PeerCore
import PeerNet
import PeerTracks
import RTP
import RoomServer
import RoomSignaling

/// Sends a source through a server and back, decodes it, and judges what returned.
package struct LoopbackJob: Sendable {
  private static let via = Setting("via", "URL", "Go through this Room, Tree or WHIP server (default: an embedded one)")
  private static let duration = Setting("duration", "TIME", "How long to send (default: 5)")
  /// How long media may take to come back, beyond the path's own round trip.
  private static let drainMargin = Duration.milliseconds(1500)

  package static let settings =
    [via] + Seat.settings + [duration, .audioFrom, .rtspTransport] + Encoding.settings + Impairment.settings

  private let source: Source
  private let microphone: Source?
  private let server: Endpoint?
  private let seat: Seat
  private let duration: Duration
  private var encoding = Encoding()
  private var impairment: Impairment?

  /// A short run of the test pattern.
  init(probing server: Endpoint) {
    (source, microphone, self.server, seat, duration) = (.test, nil, server, server.seat, .seconds(2))
  }

  package init(_ settings: Settings) throws {
    if settings.operands.count > 1 { throw UsageError.unexpectedOperand(settings.operands[1]) }
    (source, microphone) = (try settings.sources().first ?? .test, try settings.microphone())
    (seat, duration) = (try Seat(settings, role: "loopback"), try settings.duration(Self.duration) ?? .seconds(5))
    try Endpoint.check(settings.all(Self.via), as: seat, publishing: true)
    server = try settings.text(Self.via).map { [seat] in try Endpoint($0, as: seat) }
    (encoding, impairment) = (try Encoding(settings), try Impairment(settings))
    encoding.copy = .never  // The marks are drawn on decoded media.
  }

  package func run() async -> LoopbackReport {
    var report = LoopbackReport(source: source.description)
    var stage = LoopbackReport.Stage.source
    do {
      let programme = try await Programme([source], soundFrom: microphone, options: encoding.sourceOptions)
      try await withCleanUp(programme.close) {
        // A filler picture that comes back right would prove nothing about the source.
        if let absence = programme.absences.first { throw absence }
        let stream = try encoding.makeStream(for: programme)
        stage = .signaling
        if let server { return try await measure(programme, on: stream, via: server, into: &report) }
        var hosting = RoomServer.Configuration()
        hosting.listen = "127.0.0.1:0"
        try await hosting.whileServing {
          try await measure(programme, on: stream, via: Endpoint($0.url, as: seat), into: &report)
        }
      }
      report.judge()
    } catch is CancellationError {
      report.failure = (
        report.connectTime == nil ? stage : .video, "The test was interrupted. Run it again, and let it finish."
      )
    } catch {
      report.failure = (LoopbackReport.Stage(blamedFor: error) ?? stage, "\(error)")
      if case StreamError.cannotPlayBack(let reason) = error { report.isOneWay = reason is WHIPError }
    }
    return report
  }

  private func measure(
    _ programme: Programme, on stream: LocalStream, via server: Endpoint, into report: inout LoopbackReport
  ) async throws {
    let (start, meter) = (Instant.now, Meter(feeding: stream))
    func plan(feeds: [MediaKind: any TrackSource], receives: Bool) -> ConnectionPlan {
      var plan = ConnectionPlan(
        tracks: [Track](feeds), receiving: receives ? programme.kinds : [], configuration: encoding.configuration)
      (plan.network, plan.impairment) = (seat.network, impairment)
      return plan
    }
    func play(over link: Link, returningOver back: Link) async throws {
      let leadInFrames = await link.connection.statistics.outbound[.video]?.framesSent ?? 0
      let player = Player(programme, into: meter, kinds: programme.kinds, loops: false, limit: duration)
      defer { player.stop() }
      try await player.finished.value(unless: [stream.failure, link.lost, back.lost])
      if case .noSignal(let reason) = player.status.state { throw reason }
      try await drain(meter, over: link)
      report.record(
        meter.readings, statistics: await link.connection.statistics, leadInFrames: leadInFrames,
        kinds: programme.kinds,
        framesDropped: stream.framesDropped, start: start)
    }
    try await server.whileOpen { gateway in
      let echoes = gateway.room != nil
      report.isKurento = await gateway.isKurento
      if report.isKurento { stream.follow(KurentoProfile()) }
      try await Link.run(
        plan(feeds: stream.feeds, receives: echoes), as: .publisher(loopback: echoes), through: gateway
      ) { link in
        for track in await link.connection.remoteTracks {
          _ = track.onDecodedFrame { frame in if let frame { meter.receive(frame) } }
        }
        try await link.connected.value
        (report.connectTime, report.srtpProfile) = (.now - start, await link.connection.srtpProfile)
        report.route = await link.connection.statistics.route
        if echoes { return try await play(over: link, returningOver: link) }
        try await ReturnPath(stream: stream, plan: plan(feeds: [:], receives: true), gateway: gateway)
          .run(receive: meter.receive) { try await play(over: link, returningOver: $0) }
      }
    }
  }

  /// Waits for what is still on its way.
  private func drain(_ meter: Meter, over link: Link) async throws {
    let end = Instant.now
    let impairedTrip = impairment.map { ($0.delay + $0.jitter) * 2 } ?? .zero
    while !meter.isComplete {
      let reportedTrip = await link.connection.statistics.outbound.values.compactMap(\.roundTripTime).max() ?? .zero
      let seenTrip = Duration.milliseconds(meter.readings.delays.highest ?? 0)
      guard .now - end < max(impairedTrip, reportedTrip, seenTrip) + Self.drainMargin else { return }
      try await Task.sleep(for: .milliseconds(50))
    }
  }
}
