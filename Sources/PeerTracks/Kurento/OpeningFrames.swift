import Basics

/// The first moments of a copied stream, kept so that it can start again at its key frame.
///
/// Kurento asks for another key frame just after a connection's first. Encoding one would mean encoding on until
/// the source's next, which may be half a minute away. Unlike `PictureGroupCache`, this replays to a receiver that has
/// seen the frames, so it keeps them whole, to be packetized anew.
struct OpeningFrames {
  private static let maxLength = Duration.seconds(2)
  /// They all go out in one burst.
  private static let maxBytes = 512 << 10
  /// One is the server's own, and others are for viewers who were waiting.
  static let maxRequests = 4

  private var frames: [EncodedFrame] = []
  private var bytes = 0
  private var replays = 0
  private var isOver = false

  mutating func add(_ frame: EncodedFrame) {
    guard !isOver else { return }
    bytes += frame.data.count
    let length = frame.captureTime - (frames.first ?? frame).captureTime
    guard length <= Self.maxLength, bytes <= Self.maxBytes, frame.isKeyFrame == frames.isEmpty else { return end() }
    frames.append(frame)
  }

  mutating func end() {
    frames = []
    isOver = true
  }

  /// The frames to send again in answer to a request for a key frame. Nil once it is too late for that.
  mutating func replay() -> [EncodedFrame]? {
    guard !frames.isEmpty, replays < Self.maxRequests else { return nil }
    replays += 1
    return frames
  }
}
