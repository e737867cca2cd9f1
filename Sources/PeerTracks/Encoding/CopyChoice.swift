import Basics
import RTP

/// The one place that chooses, frame by frame, between a source's own video and the encoder.
///
/// A source only says whether its bytes are fit to send, by giving them as `VideoSample.original`. They are copied
/// unless a bitrate is set, the path is too narrow for them, or the video is muted. Copying starts only at one of the
/// source's key frames, so a request for a key frame in between is met by encoding until the next one.
struct CopyChoice: Sendable {
  enum Action {
    case copy(EncodedFrame)
    case encode(VideoFrame, asKeyFrame: Bool)
    case skip
  }

  /// Why a frame is encoded.
  enum Reason: Equatable {
    /// Copying goes on at the source's next key frame.
    case awaitsKeyFrame
    /// Copying goes on when the path takes the source's own rate.
    case narrowPath
    case cannotCopy
  }

  /// Whether copying may follow encoding.
  enum Switching: Sendable {
    case freely
    /// The first encoded frame ends copying for good.
    case once
    /// Copying has ended.
    case done
  }

  private enum Mode {
    case undecided, copying, encoding
  }

  /// Where encoding is for good, the source's own key frame is waited for this long. Many cameras send one every 2 s.
  private static let maxKeyFrameWait = Duration.milliseconds(2200)

  var isMuted = false
  var switching = Switching.freely
  /// So many requests are answered at once, however close together.
  var unthrottledKeyFrames = 0
  private let codec: MediaCodec
  private let hasSetBitrate: Bool
  private let hasEncoder: Bool
  private var budget = CopyBudget()
  private var mode = Mode.undecided
  private var requests = KeyFrameThrottle()
  private var keyFrameWantedSince: Instant?
  private var lastCopiedKeyFrame = Instant.zero

  /// Without an encoder, whatever can be copied is.
  init(codec: MediaCodec, hasSetBitrate: Bool = false, hasEncoder: Bool = true) {
    self.codec = codec
    self.hasSetBitrate = hasSetBitrate
    self.hasEncoder = hasEncoder
  }

  /// The bitrate of the source's own video, once it has been measured.
  var sourceRate: Int? { budget.sourceRate }
  var isPathTooNarrow: Bool { !budget.allowsCopying }

  /// A source that yields no decoded frames is copied all the same.
  private var prefersEncoding: Bool { hasEncoder && (hasSetBitrate || isPathTooNarrow) }
  private var awaitsKeyFrame: Bool { mode != .copying || requests.deadline != nil }

  mutating func requestKeyFrame() { requests.request() }

  /// The last action did not happen.
  mutating func missed(wasKeyFrame: Bool) {
    if wasKeyFrame || mode == .copying { mode = .undecided }
  }

  /// For a source that can make a key frame when it is asked. Requests from many viewers cost it one for each interval.
  func wantsKeyFrameFromSource(at now: Instant) -> Bool {
    guard !isMuted, awaitsKeyFrame else { return false }
    return mode != .copying || now - lastCopiedKeyFrame >= KeyFrameThrottle.interval
  }

  func decodingNeed(whenOffered offered: MediaCodec) -> DecodingNeed {
    if isMuted || offered == codec && !hasEncoder { return .none }
    if offered != codec || mode == .encoding || prefersEncoding || switching == .done { return .always }
    return awaitsKeyFrame ? .untilKeyFrame : .none
  }

  /// `limit` is the bitrate that the path takes in the long run.
  mutating func choose(for sample: VideoSample, limit: Int? = nil, at now: Instant) -> Action {
    if sample.followsGap { missed(wasKeyFrame: false) }
    if let original = fitOriginal(of: sample) {
      budget.offered(bytes: original.data.count, limit: limit, at: now)
      if let action = copyOrWait(original, canEncode: hasEncoder && sample.picture != nil, at: now) { return action }
    }
    let black = isMuted && hasEncoder ? VideoFrame.black(size: sample.size, captureTime: sample.captureTime) : nil
    guard let frame = isMuted ? black : sample.picture else {
      missed(wasKeyFrame: false)
      return .skip
    }
    let asKeyFrame = mode != .encoding || isKeyFrameDue(at: now)
    if asKeyFrame { requests.satisfy() }
    mode = .encoding
    if switching == .once { switching = .done }
    return .encode(frame, asKeyFrame: asKeyFrame)
  }

  /// Call it after `choose` has said to encode the sample.
  func reasonToEncode(_ sample: VideoSample) -> Reason {
    if hasSetBitrate || fitOriginal(of: sample) == nil { return .cannotCopy }
    return isPathTooNarrow ? .narrowPath : .awaitsKeyFrame
  }

  private func fitOriginal(of sample: VideoSample) -> EncodedFrame? {
    switching != .done && sample.original?.mediaCodec == codec ? sample.original : nil
  }

  /// Nil leaves the frame to the encoder.
  private mutating func copyOrWait(_ original: EncodedFrame, canEncode: Bool, at now: Instant) -> Action? {
    if isMuted || prefersEncoding && canEncode { return nil }
    if original.isKeyFrame {
      mode = .copying
      lastCopiedKeyFrame = now
      requests.satisfy()
    }
    keyFrameWantedSince = awaitsKeyFrame ? keyFrameWantedSince ?? now : nil
    let waitsForSource = switching == .once && now - (keyFrameWantedSince ?? now) < Self.maxKeyFrameWait
    if awaitsKeyFrame && canEncode && !waitsForSource { return nil }
    return mode == .copying ? .copy(original) : .skip
  }

  private mutating func isKeyFrameDue(at now: Instant) -> Bool {
    guard requests.deadline != nil, unthrottledKeyFrames > 0 else { return requests.poll(at: now) }
    unthrottledKeyFrames -= 1
    return true
  }
}
