import Basics
import RTP

/// Decides, picture by picture, between the source's own bytes and the encoder.
///
/// Copying starts only at one of the source's key frames. A request for a key frame in between is met by encoding
/// until the next one.
package struct CopyChoice: Sendable {
  package enum Action {
    case copy(EncodedFrame)
    case encode(VideoFrame, asKeyFrame: Bool)
    case skip
  }

  private enum Mode {
    case undecided, copying, encoding
  }

  package var isMuted = false
  /// The path is too narrow for the source's own stream. It is still copied if the source yields no pictures.
  package var prefersEncoding = false
  private let codec: Codec
  private var mode = Mode.undecided
  private var requests = KeyFrameThrottle()

  package init(codec: Codec) { self.codec = codec }

  package mutating func requestKeyFrame() { requests.request() }

  /// The last action did not happen.
  package mutating func missed(wasKeyFrame: Bool) {
    if wasKeyFrame || mode == .copying { mode = .undecided }
  }

  package func pictureNeed(whenOffered offered: Codec) -> PictureNeed {
    if isMuted { return .none }
    if offered != codec || mode == .encoding || prefersEncoding { return .always }
    return mode == .undecided || requests.deadline != nil ? .untilKeyFrame : .none
  }

  package mutating func choose(for sample: VideoSample, at now: Instant) -> Action {
    if sample.followsGap { missed(wasKeyFrame: false) }
    if !isMuted, let original = sample.original, original.codec == codec, !prefersEncoding || sample.picture == nil {
      if original.isKeyFrame {
        mode = .copying
        requests.satisfy()
      }
      if mode == .copying, requests.deadline == nil || sample.picture == nil { return .copy(original) }
    }
    guard let picture = isMuted ? .black(size: sample.size, captureTime: sample.captureTime) : sample.picture else {
      if mode == .copying { mode = .undecided }
      return .skip
    }
    let asKeyFrame = requests.poll(at: now) || mode != .encoding
    if asKeyFrame { requests.satisfy() }
    mode = .encoding
    return .encode(picture, asKeyFrame: asKeyFrame)
  }
}
