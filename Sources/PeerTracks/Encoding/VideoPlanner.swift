import Basics
import RTP

/// Plans what becomes of each video frame in one codec: whether it is copied, and else at what size and bitrate it is
/// encoded. It is told the time and the path, and does no work itself.
struct VideoPlanner: Sendable {
  enum Step {
    case copy(EncodedFrame)
    case encode(EncodingJob)
    case skip
  }

  struct EncodingJob {
    let frame: VideoFrame
    /// What the frame is scaled to first. An encoder with a fixed format fits it to `settings.size` itself.
    let scaledSize: VideoSize
    let settings: VideoEncoderSettings
    let asKeyFrame: Bool
    /// How long the encoder skipped frames before this one, to pay for earlier ones.
    let skippedTime: Duration
    /// The bitrate that the video would have with no limit, which the connections probe for.
    let wantedRate: Int
  }

  /// A real-time encoder needs more for a still scene than the source's did.
  private static let minStandInBitrate = 100_000
  private static let frameRateRange = 1.0...240
  private static let usualFrameRate = 30.0

  private let codec: MediaCodec
  /// Of the frame's sides, before any that the path calls for.
  private let scale: Double
  private let configuration: MediaConfiguration
  private var choice: CopyChoice
  private var adapter = RateAdapter()
  private(set) var status = EncoderStatus()
  /// These two are used only towards Kurento.
  private var opening: OpeningFrames?
  private(set) var fixedFormat: KurentoProfile.Format?

  init(codec: MediaCodec, scale: Double = 1, configuration: MediaConfiguration) {
    self.codec = codec
    self.scale = scale
    self.configuration = configuration
    choice = CopyChoice(
      codec: codec, hasSetBitrate: configuration.videoBitrate != nil || scale < 1,
      hasEncoder: configuration.codecs.canEncode(codec))
  }

  mutating func setMuted(_ isMuted: Bool) { choice.isMuted = isMuted }

  func decodingNeed(whenOffered offered: MediaCodec) -> DecodingNeed { choice.decodingNeed(whenOffered: offered) }
  func wantsKeyFrameFromSource(at now: Instant) -> Bool { choice.wantsKeyFrameFromSource(at: now) }

  /// Only the first call counts.
  mutating func follow(_ profile: KurentoProfile) {
    guard opening == nil else { return }
    expectOpeningRequests()
    guard let switching = profile.switching(for: codec) else { return }
    choice.switching = switching
    fixedFormat = profile.h264Format
  }

  /// Returns frames to send again, if that answers the request.
  mutating func requestKeyFrame() -> [EncodedFrame]? {
    if let frames = opening?.replay() { return frames }
    choice.requestKeyFrame()
    return nil
  }

  /// A frame came while no one subscribed, so the stream will start afresh.
  mutating func idle() {
    if opening != nil { expectOpeningRequests() }
    choice.missed(wasKeyFrame: true)
  }

  mutating func plan(_ sample: VideoSample, path: PathReport, at now: Instant) -> Step {
    var sample = sample
    if scale < 1 { sample.original = nil }
    if sample.followsGap, status.size != nil { opening?.end() }
    switch choice.choose(for: sample, limit: configuration.videoLimit(on: path.lastingVideoLimit), at: now) {
    case .skip:
      return .skip
    case .copy(let frame):
      status.size = sample.size
      status.targetBitrate = nil
      status.isLimited = choice.isPathTooNarrow
      opening?.add(frame)
      return .copy(frame)
    case .encode(let frame, let asKeyFrame):
      opening?.end()
      guard let job = planEncoding(frame, of: sample, asKeyFrame: asKeyFrame, path: path, at: now) else {
        choice.missed(wasKeyFrame: asKeyFrame)
        return .skip
      }
      return .encode(job)
    }
  }

  /// The last step could not be carried out. If later frames depend on it, they wait for a key frame.
  mutating func dropped(breakingStream: Bool) {
    status.framesDropped += 1
    choice.missed(wasKeyFrame: breakingStream)
  }

  mutating func encoded(bytes: Int, size: VideoSize, at now: Instant) {
    adapter.encoded(bytes: bytes, at: now)
    status.size = size
  }

  /// Kurento asks for key frames as soon as a stream starts, and drops video until it has them.
  private mutating func expectOpeningRequests() {
    opening = OpeningFrames()
    choice.unthrottledKeyFrames = OpeningFrames.maxRequests
  }

  /// Nil if the path has no room for the frame.
  private mutating func planEncoding(
    _ frame: VideoFrame, of sample: VideoSample, asKeyFrame: Bool, path: PathReport, at now: Instant
  ) -> EncodingJob? {
    let frameRate = sample.frameRate.isFinite ? sample.frameRate.clamped(to: Self.frameRateRange) : Self.usualFrameRate
    if choice.switching == .done, fixedFormat == nil {
      fixedFormat = KurentoProfile.Format(size: frame.size, frameRate: frameRate)
    }
    let reason = choice.reasonToEncode(sample)
    // Until the source's next key frame, the encoder only stands in for the copy, and so keeps its size and bitrate.
    let keepsSourceSize = reason == .awaitsKeyFrame || fixedFormat?.size == sample.size
    let frame = keepsSourceSize && !choice.isMuted ? sample.unscaledPicture ?? frame : frame
    let size = fixedFormat?.size ?? frame.size.scaledDown(by: scale)

    var fullRate = configuration.videoBitrate(for: size, scale: scale, frameRate: frameRate)
    if reason == .awaitsKeyFrame, let sourceRate = choice.sourceRate {
      fullRate = min(fullRate, max(sourceRate, Self.minStandInBitrate))
    }
    let suitedRate = MediaConfiguration.suitedBitrate(for: size, frameRate: min(frameRate, Self.usualFrameRate))
    guard let plan = adapter.plan(fullRate: fullRate, suitedRate: suitedRate, frameRate: frameRate, path: path, at: now)
    else { return nil }

    var bitrate = plan.bitrate
    // On a narrow path the encoder may go up to the source's own rate. Without probing, only that can show that the
    // path takes it again.
    if reason == .narrowPath, let limit = path.videoLimit, let sourceRate = choice.sourceRate {
      bitrate = max(bitrate, min(limit, sourceRate, configuration.videoBandwidthLimit ?? .max))
    }
    status.isLimited = plan.bitrate < fullRate || reason == .narrowPath
    status.targetBitrate = bitrate

    let scaledSize = fixedFormat == nil ? size.scaledDown(by: plan.scale) : frame.size
    let settings =
      fixedFormat?.settings(bitrate: bitrate, actualFrameRate: frameRate)
      ?? VideoEncoderSettings(size: scaledSize, frameRate: frameRate, bitrate: bitrate)
    return EncodingJob(
      frame: frame, scaledSize: scaledSize, settings: settings, asKeyFrame: asKeyFrame, skippedTime: plan.skippedTime,
      wantedRate: max(fullRate, reason == .narrowPath ? choice.sourceRate ?? 0 : 0))
  }
}

/// What a stream's video is being sent as.
package struct EncoderStatus: Sendable {
  package var size: VideoSize?
  /// Nil while the source is copied.
  package var targetBitrate: Int?
  /// Whether a connection's limit holds it below what it would otherwise be.
  package var isLimited = false
  package var framesDropped = 0
}
