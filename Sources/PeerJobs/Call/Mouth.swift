import Basics
import PeerCore
import PeerTracks
import RTP
import RoomSignaling

/// What a call publishes: speech with silence between, and the last picture that it was shown.
final class Mouth: Sendable {
  private struct State {
    var speech = Speech()
    var lastSpoken = Instant.zero
    var picture: VideoFrame?
    /// Nil while it is not connected, and speech then waits.
    var session: (any MediaSession)?
  }

  /// So that a late viewer, who needs a key frame, soon has one.
  private static let repeatInterval = Duration.milliseconds(200)
  /// By then the encoder has let go of the speech, and ready-made silence spares it the rest.
  private static let fadeTime = Duration.milliseconds(70)

  private let stream: LocalStream
  private let seat: Seat
  private let state = Monitor(State())
  private let wantsVideo = Promise<Void>()

  init(_ options: Call.Options) {
    stream = LocalStream(configuration: options.encoding.configuration)
    seat = options.seat
    if options.showsVideo { wantsVideo.succeed(()) }
  }

  var session: (any MediaSession)? { state.read { $0.session } }
  var framesDropped: Int { stream.framesDropped }
  /// Fails when an encoder does.
  var failure: Promise<Never> { stream.failure }

  func queue(_ samples: [Int16], in format: AudioFormat) throws -> Call.Utterance {
    try state.updateQuietly { state in Result { try state.speech.add(samples, in: format) } }.get()
  }

  func interrupt(with error: (any Error)? = nil) -> Duration {
    state.updateQuietly { $0.speech.interrupt(with: error) }
  }

  func show(_ frame: VideoFrame) {
    wantsVideo.succeed(())
    state.updateQuietly { state in
      state.picture = frame
      send(pictureIn: &state, at: .now)
    }
  }

  /// Sends the block of audio that starts now, all at once.
  func tick(length: Int, at now: Instant) {
    state.updateQuietly { state in
      if let last = state.picture?.captureTime, now - last >= Self.repeatInterval { send(pictureIn: &state, at: now) }
      guard state.session != nil else { return }
      if !state.speech.isEmpty { state.lastSpoken = now }
      guard now - state.lastSpoken > Self.fadeTime else {
        return stream.send(AudioFrame(samples: state.speech.take(length: length), captureTime: now))
      }
      let codec = stream.configuration.codecs.audio
      stream.send(encodedAudio: EncodedFrame(codec, data: codec.bitstream.silence, isKeyFrame: true, captureTime: now))
    }
  }

  /// Throws when the session is lost. Kurento and WHIP take no further track, so the first picture brings a new session.
  func publish(in room: any RemoteRoom, whenConnected: @Sendable () -> Void) async throws {
    while true {
      let hasVideo = wantsVideo.result != nil
      let tracks = try stream.tracks().filter { hasVideo || $0.kind == .audio }
      var plan = ConnectionPlan(tracks: tracks, receiving: [], configuration: stream.configuration)
      plan.network = seat.network
      try await room.publishing(plan, from: stream, reconnects: false) { session in
        try await session.connect()
        state.updateQuietly { state in
          state.session = session
          // An encoder that has yet to see silence would fade the first word in.
          state.lastSpoken = .now
        }
        defer { state.updateQuietly { $0.session = nil } }
        whenConnected()
        try await (hasVideo ? Promise() : wantsVideo).value(unless: [session.lost])
      }
    }
  }

  private func send(pictureIn state: inout State, at time: Instant) {
    state.picture?.captureTime = time
    if let picture = state.picture { stream.send(picture) }
  }
}
