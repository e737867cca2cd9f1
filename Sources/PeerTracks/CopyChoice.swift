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

  /// Whether copying may follow encoding.
  package enum Switching: Sendable {
    case freely
    /// The first encoded picture ends copying for good.
    case once
    /// Copying has ended.
    case done
  }

  private enum Mode {
    case undecided, copying, encoding
  }

  /// Where encoding is for good, the source's own key frame is waited for this long. Many cameras send one every 2 s.
  private static let maxKeyFrameWait = Duration.milliseconds(2200)

  package var isMuted = false
  /// The path is too narrow for the source's own stream. It is still copied if the source yields no pictures.
  package var prefersEncoding = false
  package var switching = Switching.freely
  /// So many requests are answered at once, however close together.
  package var unthrottledKeyFrames = 0
  private let codec: MediaCodec
  private var mode = Mode.undecided
  private var requests = KeyFrameThrottle()
  private var keyFrameWantedSince: Instant?

  package init(codec: MediaCodec) { self.codec = codec }

  package mutating func requestKeyFrame() { requests.request() }

  /// The last action did not happen.
  package mutating func missed(wasKeyFrame: Bool) {
    if wasKeyFrame || mode == .copying { mode = .undecided }
  }

  package func pictureNeed(whenOffered offered: MediaCodec) -> PictureNeed {
    if isMuted { return .none }
    if offered != codec || mode == .encoding || prefersEncoding || switching == .done { return .always }
    return mode == .undecided || requests.deadline != nil ? .untilKeyFrame : .none
  }

  package mutating func choose(for sample: VideoSample, at now: Instant) -> Action {
    if sample.followsGap { missed(wasKeyFrame: false) }
    if let original = copyable(in: sample) {
      if original.isKeyFrame {
        mode = .copying
        requests.satisfy()
      }
      let wantsKeyFrame = mode != .copying || requests.deadline != nil
      keyFrameWantedSince = wantsKeyFrame ? keyFrameWantedSince ?? now : nil
      let waits = switching == .once && now - (keyFrameWantedSince ?? now) < Self.maxKeyFrameWait
      if !wantsKeyFrame || waits || sample.picture == nil { return mode == .copying ? .copy(original) : .skip }
    }
    guard let picture = isMuted ? .black(size: sample.size, captureTime: sample.captureTime) : sample.picture else {
      if mode == .copying { mode = .undecided }
      return .skip
    }
    let asKeyFrame = mode != .encoding || isKeyFrameDue(at: now)
    if asKeyFrame { requests.satisfy() }
    mode = .encoding
    if switching == .once { switching = .done }
    return .encode(picture, asKeyFrame: asKeyFrame)
  }

  private mutating func isKeyFrameDue(at now: Instant) -> Bool {
    guard requests.deadline != nil, unthrottledKeyFrames > 0 else { return requests.poll(at: now) }
    unthrottledKeyFrames -= 1
    return true
  }

  private func copyable(in sample: VideoSample) -> EncodedFrame? {
    guard !isMuted, switching != .done, !prefersEncoding || sample.picture == nil else { return nil }
    return sample.original?.mediaCodec == codec ? sample.original : nil
  }
}
