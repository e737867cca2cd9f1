import Basics
import PeerCore
import PeerTracks
import RoomSignaling

/// A second connection that brings a published stream back, for a server that cannot return it on the first.
struct ReturnPath {
  private static let maxWait = Duration.seconds(8)
  private static let settling = Duration.milliseconds(300)

  let stream: LocalStream
  let plan: ConnectionPlan
  let gateway: any Gateway

  /// A server may offer a stream only once it flows, so black and silence go out until they come back. Then `body`
  /// runs, and `receive` gets what follows.
  func run(receive: @escaping @Sendable (DecodedFrame) -> Void, _ body: (Link) async throws -> Void) async throws {
    let pictures = repeating(every: .milliseconds(40)) {
      .video(.black(size: VideoSize(width: 320, height: 240), captureTime: $0))
    }
    let sound = repeating(every: .milliseconds(20)) { .audio(.silence(length: 960, captureTime: $0)) }
    defer { for leadIn in [pictures, sound] { leadIn.cancel() } }
    let hasBegun = Promise<Void>()
    let deadline = Instant.now + Self.maxWait
    while true {
      do {
        return try await Link.run(plan, as: .subscriber(to: ""), through: gateway) { link in
          try await Self.awaitEveryTrack(of: link) { if hasBegun.result != nil { receive($0) } }
          pictures.cancel()
          try await Task.sleep(for: Self.settling)
          // MediaMTX closes up a gap in the sound, which would then seem to run ahead of the picture.
          sound.cancel()
          hasBegun.succeed(())
          try await body(link)
        }
      } catch  where hasBegun.result == nil && !Task.isCancelled {
        guard .now < deadline, case WHIPError.refused(_, 404, _, _) = error else {
          throw StreamError.cannotPlayBack(error)
        }
        try await Task.sleep(for: .milliseconds(200))
      }
    }
  }

  /// Returns once something of each track has been decoded.
  private static func awaitEveryTrack(of link: Link, receive: @escaping @Sendable (DecodedFrame) -> Void) async throws {
    let arrivals = await link.connection.remoteTracks.map { track in
      let arrival = Promise<Void>()
      _ = track.onDecodedFrame { frame in
        guard let frame else { return }
        receive(frame)
        arrival.succeed(())
      }
      return arrival
    }
    try await link.connected.value
    let came: Void? = try await within(maxWait) { for each in arrivals { try await each.value(unless: [link.lost]) } }
    if came == nil { throw StreamError.dry(for: maxWait) }
  }

  private func repeating(every interval: Duration, _ make: @escaping @Sendable (Instant) -> DecodedFrame) -> Task<
    Void, any Error
  > {
    Task { [stream] in
      var time = Instant.now
      while true {
        switch make(time) {
        case .audio(let sound): stream.send(sound)
        case .video(let picture): stream.send(picture)
        }
        time = time + interval
        try await Task.sleep(for: time - .now)
      }
    }
  }
}
