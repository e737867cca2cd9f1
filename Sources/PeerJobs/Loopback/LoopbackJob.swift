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
  private static let via = Setting("via", "URL", "Go through this server (default: an embedded one)")
  private static let duration = Setting("duration", "TIME", "How long to send (default: 5)")
  /// How long media may take to come back, beyond the path's own round trip.
  private static let drainMargin = Duration.milliseconds(1500)

  package static let settings =
    [via] + Seat.settings + [duration, Assertion.setting, .audioFrom, .rtspTransport] + Encoding.settings
    + Impairment.settings

  private let source: Source
  private let microphone: Source?
  private let server: ServerAddress?
  private let seat: Seat
  private let duration: Duration
  private var encoding = Encoding()
  private var impairment: Impairment?
  private var rules: [Assertion] = []

  /// A short run of the test pattern.
  init(probing server: ServerAddress) {
    source = .test
    microphone = nil
    self.server = server
    seat = server.seat
    duration = .seconds(2)
  }

  package init(_ settings: Settings) throws {
    if settings.operands.count > 1 { throw UsageError.unexpectedOperand(settings.operands[1]) }
    source = try settings.sources().first ?? .test
    microphone = try settings.microphone()
    seat = try Seat(settings, role: "loopback")
    duration = try settings.duration(Self.duration) ?? .seconds(5)
    try ServerAddress.check(settings.all(Self.via), as: seat, publishing: true)
    server = try settings.text(Self.via).map { [seat] in try ServerAddress($0, as: seat) }
    encoding = try Encoding(settings)
    impairment = try Impairment(settings)
    rules = try settings.all(Assertion.setting).map { try Assertion($0, about: LoopbackMetric.allCases.map(\.subject)) }
    encoding.copy = .never  // The marks are drawn on decoded media.
  }

  package func run() async -> LoopbackReport {
    var report = LoopbackReport(source: source.description)
    var stage = LoopbackReport.Stage.source
    let start = Instant.now
    do {
      let openSources = try await OpenSources([source], audioFrom: microphone, options: encoding.sourceOptions)
      try await withCleanUp(openSources.close) {
        // A filler frame that comes back right would prove nothing about the source.
        if let absence = openSources.absences.first { throw absence }
        let stream = try encoding.makeStream(for: openSources)
        stage = .signaling
        if let server { return try await measure(openSources, on: stream, via: server, into: &report) }
        var hosting = RoomServer.Configuration()
        hosting.listen = "127.0.0.1:0"
        hosting.offersMediaOverTCP = false  // It would hide that UDP is blocked on this machine.
        try await hosting.whileServing {
          try await measure(openSources, on: stream, via: ServerAddress($0.url, as: seat), into: &report)
        }
      }
      report.judge()
    } catch is CancellationError {
      report.failure = (
        report.connectTime == nil ? stage : .video, "The test was interrupted. Run it again, and let it finish."
      )
    } catch {
      report.failure = (LoopbackReport.Stage(blamedFor: error) ?? stage, "\(error)")
      if let refusal = error as? ReturnPath.Failure { report.isOneWay = refusal.reason is WHIPError }
    }
    report.elapsed = .now - start
    report.apply(rules, sentFor: duration)
    return report
  }

  private func measure(
    _ openSources: OpenSources, on stream: LocalStream, via server: ServerAddress, into report: inout LoopbackReport
  ) async throws {
    let start = Instant.now
    let meter = Meter(feeding: stream)
    func plan(sending sources: [MediaKind: any TrackSource], receives: Bool) -> ConnectionPlan {
      var plan = ConnectionPlan(
        tracks: [Track](sources), receiving: receives ? openSources.kinds : [], configuration: encoding.configuration)
      plan.network = seat.network
      plan.impairment = impairment
      return plan
    }
    func play(over session: any MediaSession, returningOver back: any MediaSession) async throws {
      let leadInFrames = await session.statistics.outbound[.video]?.framesSent ?? 0
      let player = Player(openSources, into: meter, kinds: openSources.kinds, loops: false, limit: duration)
      defer { player.stop() }
      try await player.finished.value(unless: [stream.failure, session.lost, back.lost])
      if case .noSignal(let reason) = player.status.state { throw reason }
      try await drain(meter, over: session)
      report.record(
        meter.readings, statistics: await session.statistics, leadInFrames: leadInFrames,
        kinds: openSources.kinds,
        framesDropped: stream.framesDropped, start: start)
    }
    try await server.whileJoined(for: .testing) { room in
      report.isKurento = room.quirks == .kurento
      let outward = plan(sending: stream.sources, receives: room.canEcho)
      try await room.publishing(outward, from: stream, reconnects: false) { session in
        for track in await session.receivedTracks {
          _ = track.onDecodedFrame { frame in if let frame { meter.receive(frame) } }
        }
        try await session.connect()
        report.connectTime = .now - start
        report.srtpProfile = await session.srtpProfile
        report.route = await session.statistics.route
        if room.canEcho { return try await play(over: session, returningOver: session) }
        let path = ReturnPath(stream: stream, user: seat.user, plan: plan(sending: [:], receives: true), room: room)
        try await path.run(receive: meter.receive) { try await play(over: session, returningOver: $0) }
      }
    }
  }

  /// Waits for what is still on its way.
  private func drain(_ meter: Meter, over session: any MediaSession) async throws {
    let end = Instant.now
    let impairedTrip = impairment.map { ($0.delay + $0.jitter) * 2 } ?? .zero
    while !meter.isComplete {
      let reportedTrip = await session.statistics.outbound.values.compactMap(\.roundTripTime).max() ?? .zero
      let seenTrip = Duration.milliseconds(meter.readings.delays.highest ?? 0)
      guard .now - end < max(impairedTrip, reportedTrip, seenTrip) + Self.drainMargin else { return }
      try await Task.sleep(for: .milliseconds(50))
    }
  }
}
