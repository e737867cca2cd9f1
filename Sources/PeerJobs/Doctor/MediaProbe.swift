import Basics
import PeerCore
import PeerTracks
import RTP
import RoomSignaling

/// What a short run of media showed about ICE, DTLS and the media itself.
struct MediaProbe {
  private static let maxWaitForMedia = Duration.seconds(8)

  private var failure: (check: DoctorJob.Check, reason: String)?
  private var route: Route?
  private var srtpProfile: String?
  private var media = DoctorJob.Verdict.skipped("")

  /// Publishes the test pattern and takes it back, or at a WHEP address watches what is there.
  init(_ address: ServerAddress) async {
    if address.isReceiveOnly { await watch(address) } else { judge(await LoopbackJob(probing: address).run()) }
  }

  func verdict(on check: DoctorJob.Check) -> DoctorJob.Verdict {
    if let failure, failure.check == check { return .failed(failure.reason) }
    return switch check {
    case .ice: .passed(route?.description ?? "a path was found")
    case .dtls: .passed(srtpProfile ?? "")
    default: media
    }
  }

  private mutating func judge(_ report: LoopbackReport) {
    route = report.route
    srtpProfile = report.srtpProfile
    let lostAtStart = report.video?.framesLostAtStart ?? 0
    media = .passed(
      "\(report.video?.framesDecoded ?? 0) of \(report.video?.framesSent ?? 0) frames came back, with sound"
        + (lostAtStart > 0 ? "; \(lostAtStart) were lost at the start, as when a server waits for a key frame" : ""))
    guard let (stage, reason) = report.failure else { return }
    if report.isOneWay { media = .skipped(reason) } else { failure = (Self.check(at: stage), reason) }
  }

  private mutating func watch(_ address: ServerAddress) async {
    var plan = ConnectionPlan(tracks: [], receiving: [.audio, .video], configuration: Encoding().configuration)
    plan.network = address.seat.network
    do {
      try await address.whileJoined(for: .testing) { room in
        try await room.subscribing(to: PublishedStream(user: address.streamName), plan) { session in
          let first = Promise<MediaKind>()
          for track in await session.receivedTracks {
            _ = track.onDecodedFrame { [kind = track.kind] in if $0 != nil { first.succeed(kind) } }
          }
          try await session.connect()
          route = await session.statistics.route
          srtpProfile = await session.srtpProfile
          let kind = try await within(Self.maxWaitForMedia) { try await first.value(unless: [session.lost]) }
          media =
            kind.map { .passed("the stream's \($0) was decoded") }
            ?? .failed("\(SessionError.noMedia(for: Self.maxWaitForMedia))")
        }
      }
    } catch {
      failure = (Self.check(at: LoopbackReport.Stage(blamedFor: error) ?? .signaling), "\(error)")
    }
  }

  /// An offer that the server refuses is found only here, and keeps ICE from starting.
  private static func check(at stage: LoopbackReport.Stage) -> DoctorJob.Check {
    [.ice: .ice, .signaling: .ice, .dtls: .dtls][stage] ?? .media
  }
}
