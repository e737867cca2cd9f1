import Basics
import PeerCore
import PeerTracks
import RoomSignaling

/// A second connection that brings a published stream back, for a server that cannot return it on the first.
struct ReturnPath {
  struct Failure: DescribedError {
    let reason: any Error

    var description: String { "The server takes the stream, but does not give it back. \(reason)" }
  }

  private static let maxWait = Duration.seconds(8)
  private static let settling = Duration.milliseconds(300)

  let stream: LocalStream
  /// Who publishes it.
  let user: String
  let plan: ConnectionPlan
  let room: any RemoteRoom

  /// A server may offer a stream only once it flows, so black and silence go out until they come back. Then `body`
  /// runs, and `receive` gets what follows.
  func run(receive: @escaping @Sendable (DecodedFrame) -> Void, _ body: (any MediaSession) async throws -> Void)
    async throws
  {
    let black = repeating(every: .milliseconds(40)) {
      .video(.black(size: VideoSize(width: 320, height: 240), captureTime: $0))
    }
    let silence = repeating(every: .milliseconds(20)) { .audio(.silence(length: 960, captureTime: $0)) }
    defer { for leadIn in [black, silence] { leadIn.cancel() } }
    let hasBegun = Promise<Void>()
    let untilOffered = SteadyRetries(every: .milliseconds(200)) { $0.elapsed < Self.maxWait && $0.meansNotYetLive }
    do {
      try await retrying(untilOffered) {
        try await room.subscribing(to: PublishedStream(user: user), plan) { session in
          try await Self.awaitEveryTrack(of: session) { if hasBegun.result != nil { receive($0) } }
          black.cancel()
          try await Task.sleep(for: Self.settling)
          // MediaMTX closes up a gap in the audio, which would then seem to run ahead of the video.
          silence.cancel()
          hasBegun.succeed(())
          try await body(session)
        }
      }
    } catch  where hasBegun.result == nil && !Task.isCancelled {
      throw Failure(reason: error)
    }
  }

  /// Returns once something of each track has been decoded.
  private static func awaitEveryTrack(of session: any MediaSession, receive: @escaping @Sendable (DecodedFrame) -> Void)
    async throws
  {
    let arrivals = await session.receivedTracks.map { track in
      let arrival = Promise<Void>()
      _ = track.onDecodedFrame { frame in
        guard let frame else { return }
        receive(frame)
        arrival.succeed(())
      }
      return arrival
    }
    try await session.connect()
    let came: Void? = try await within(maxWait) {
      for each in arrivals { try await each.value(unless: [session.lost]) }
    }
    if came == nil { throw SessionError.noMedia(for: maxWait) }
  }

  private func repeating(every interval: Duration, _ make: @escaping @Sendable (Instant) -> DecodedFrame) -> Task<
    Void, any Error
  > {
    Task { [stream] in
      var time = Instant.now
      while true {
        switch make(time) {
        case .audio(let frame): stream.send(frame)
        case .video(let frame): stream.send(frame)
        }
        time = time + interval
        try await Task.sleep(for: time - .now)
      }
    }
  }
}
