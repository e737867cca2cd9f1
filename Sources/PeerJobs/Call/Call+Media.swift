import Basics
import MediaIO
import PeerTracks

extension Call {
  /// About 20 ms of what someone says.
  public struct Audio: Sendable {
    /// Empty for the mix.
    public let user: String
    /// Nil is the user's main stream.
    public let stream: String?
    /// Of the first sample.
    public let captureTime: Instant
    /// In the format that was asked for, with the channels in turn.
    public let samples: [Int16]
  }

  /// One participant's picture.
  public struct Picture: Sendable {
    /// Whose it is.
    public let user: String
    /// Nil is the user's main stream.
    public let stream: String?
    /// At the size that was asked for.
    public let frame: VideoFrame
  }

  /// Audio that has been queued.
  public struct Utterance: Sendable {
    let ending = Promise<Duration>()

    /// Waits until it has been sent or interrupted, and is then how much of it was sent.
    public var played: Duration { get async throws { try await ending.value } }
  }

  /// Video is given up long before audio, so a slow reader misses it first.
  private static let maxWait = (audio: Duration.seconds(10), video: Duration.milliseconds(250))
  private static let sides = 16...4096

  /// Each participant's audio as an even stream, or only `user`'s. With `isMixed` they come added up, as one.
  public func audio(of user: String? = nil, format: AudioFormat = AudioFormat(rate: 48_000), isMixed: Bool = false)
    throws -> LiveReader<Audio>
  {
    guard format.isUsable else { throw LiveCallError.badAudioFormat }
    let queue = LiveQueue<Audio>(maxWait: Self.maxWait.audio)
    return try addReader(of: queue) { id in
      try listen(Ears.Reader(user: user, format: format, isMixed: isMixed, queue: queue), as: id)
    }
  }

  /// Each participant's pictures, or only `user`'s. They are fitted into `size`, with black bars, and thinned out to
  /// `frameRate`.
  public func video(of user: String? = nil, size: VideoSize? = nil, frameRate: Double? = nil) throws
    -> LiveReader<Picture>
  {
    guard size.map(Self.isAllowed) != false, frameRate.map(Encoding.frameRates.contains) != false else {
      throw LiveCallError.badVideoFormat
    }
    let queue = LiveQueue<Picture>(maxWait: Self.maxWait.video)
    return try addReader(of: queue) { _ in
      try receivedStreams().watch { stream in
        let origin = stream.origin
        guard user == nil || user == origin.user else { return nil }
        let thinner = Monitor(FrameThinner(frameRate: frameRate))
        return stream.tracks.first(of: .video)?.onDecodedFrame(dropped: self.count) { decoded in
          guard case .video(let frame) = decoded, thinner.updateQuietly({ $0.keeps(frame.captureTime) }) else { return }
          let fitted = size.map(frame.letterboxed) ?? frame
          queue.add(Picture(user: origin.user, stream: origin.name, frame: fitted), bytes: fitted.pixels.count)
        }
      }
    }
  }

  /// Queues audio of any length behind what waits, and returns how much of it was sent once that is known.
  @discardableResult
  public func say(_ samples: [Int16], format: AudioFormat) async throws -> Duration {
    try await queue(samples, format: format).played
  }

  static func isAllowed(_ size: VideoSize) -> Bool { sides.contains(size.width) && sides.contains(size.height) }
}

/// Keeps frames at no more than a given rate.
private struct FrameThinner {
  private let interval: Duration
  private var due = Instant.zero

  init(frameRate: Double?) { interval = frameRate.map { .seconds(1 / $0) } ?? .zero }

  /// A frame may be a little early, since a sender's times jitter.
  mutating func keeps(_ time: Instant) -> Bool {
    let tolerance = interval / 8
    guard interval == .zero || time >= due - tolerance else { return false }
    due = (time - due < interval ? due : time) + interval
    return true
  }
}
