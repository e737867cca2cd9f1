import Basics
import PeerRuntime
import RTP
import Synchronization

/// A stream's pictures in one codec: copied from the source while that works, and encoded otherwise.
final class VideoPipeline: Sendable {
  /// Pictures that wait for the encoder, the one in it included. More would only add delay.
  private static let maxWaitingPictures = 4
  private static let maxWaitingCopies = 256
  /// A real-time encoder needs more for a still scene than the source's did.
  private static let minStandInBitrate = 100_000

  private final class Encoding {
    var packetizer = Packetizer(kind: .video, start: .now)
    var encoder: (any VideoEncoder)?
    var settings: VideoEncoderSettings?
  }

  private struct Control {
    var choice: CopyChoice
    var adapter = RateAdapter()
    var budget = CopyBudget()
    var status = EncoderStatus()
    /// These two are used only towards Kurento.
    var opening: OpeningFrames?
    var fixedFormat: KurentoProfile.Format?

    /// Kurento asks for key frames as soon as a stream starts, and drops video until it has them.
    mutating func expectOpeningRequests() {
      opening = OpeningFrames()
      choice.unthrottledKeyFrames = OpeningFrames.maxRequests
    }
  }

  let codec: MediaCodec
  let fanout = Fanout()
  private let configuration: MediaConfiguration
  private let failure: Promise<Never>
  private let worker = CodecWorker(Encoding())
  private let control: Mutex<Control>

  init(codec: MediaCodec, configuration: MediaConfiguration, failure: Promise<Never>) {
    self.codec = codec
    self.configuration = configuration
    self.failure = failure
    control = Mutex(Control(choice: CopyChoice(codec: codec)))
  }

  var status: EncoderStatus { control.withLock { $0.status } }
  var fixedFormat: KurentoProfile.Format? { control.withLock { $0.fixedFormat } }

  func setMuted(_ isMuted: Bool) { control.withLock { $0.choice.isMuted = isMuted } }

  /// Only the first call counts.
  func follow(_ profile: KurentoProfile) {
    control.withLock { control in
      guard control.opening == nil else { return }
      control.expectOpeningRequests()
      guard codec == .h264 else { return }
      control.choice.switching = profile.encodesH264 || profile.h264Format != nil ? .done : .once
      control.fixedFormat = profile.h264Format
    }
  }

  func requestKeyFrame() {
    control.withLock { control in
      guard let frames = control.opening?.replay() else { return control.choice.requestKeyFrame() }
      copy(frames, control: &control)
    }
  }

  func pictureNeed(whenOffered offered: MediaCodec) -> PictureNeed {
    fanout.isEmpty ? .none : control.withLock { $0.choice.pictureNeed(whenOffered: offered) }
  }

  func send(_ sample: VideoSample) {
    let now = Instant.now
    let path = fanout.path
    control.withLock { control in
      guard !fanout.isEmpty else {
        if control.opening != nil { control.expectOpeningRequests() }
        return control.choice.missed(wasKeyFrame: true)
      }
      if sample.followsGap, control.status.size != nil { control.opening?.end() }
      if let original = sample.original, original.mediaCodec == codec, control.choice.switching != .done {
        let limit = [path.lastingVideoLimit, configuration.videoBandwidthLimit].compactMap { $0 }.min()
        control.budget.offered(bytes: original.data.count, limit: limit, at: now)
        control.choice.prefersEncoding = !control.budget.allowsCopying
      }
      switch control.choice.choose(for: sample, at: now) {
      case .skip: break
      case .copy(let frame):
        control.status.size = sample.size
        control.status.targetBitrate = nil
        control.status.isLimited = control.choice.prefersEncoding
        control.opening?.add(frame)
        copy([frame], control: &control)
      case .encode(let picture, let asKeyFrame):
        control.opening?.end()
        let isQueued = submit(picture, of: sample, asKeyFrame: asKeyFrame, path: path, control: &control, at: now)
        if !isQueued { control.choice.missed(wasKeyFrame: asKeyFrame) }
      }
    }
  }

  /// The packetizer moves frames that are sent again to just after the last one.
  private func copy(_ frames: [EncodedFrame], control: inout Control) {
    let isQueued = worker.submit(limit: Self.maxWaitingCopies) { encoding in
      encoding.encoder = nil
      for frame in frames { self.fanout.send(encoding.packetizer.packetize(frame)) }
    }
    if !isQueued { control.choice.missed(wasKeyFrame: true) }
  }

  private func submit(
    _ picture: VideoFrame, of sample: VideoSample, asKeyFrame: Bool, path: PathReport, control: inout Control,
    at now: Instant
  ) -> Bool {
    let frameRate = sample.frameRate.isFinite ? sample.frameRate.clamped(to: 1...240) : 30
    if control.choice.switching == .done, control.fixedFormat == nil {
      control.fixedFormat = KurentoProfile.Format(size: picture.size, frameRate: frameRate)
    }
    let format = control.fixedFormat
    let willCopyAgain = sample.original?.mediaCodec == codec && format == nil
    // Until the source's next key frame, the encoder only stands in for the copy, and so keeps its size and bitrate.
    let isStandIn = willCopyAgain && !control.choice.prefersEncoding
    let keepsSourceSize = isStandIn || format?.size == sample.size
    let picture = keepsSourceSize && !control.choice.isMuted ? sample.unscaledPicture ?? picture : picture
    let size = format?.size ?? picture.size

    var fullRate = configuration.videoBitrate(for: size, frameRate: frameRate)
    if isStandIn, let own = control.budget.sourceRate { fullRate = min(fullRate, max(own, Self.minStandInBitrate)) }
    let suitedRate = MediaConfiguration.suitedBitrate(for: size, frameRate: min(frameRate, 30))
    guard
      var plan = control.adapter.plan(
        fullRate: fullRate, suitedRate: suitedRate, frameRate: frameRate, path: path, at: now)
    else { return false }
    control.status.isLimited = plan.bitrate < fullRate || willCopyAgain && !isStandIn
    // On a narrow path the encoder may go up to the source's own rate. Only that can show that the path takes it again.
    if willCopyAgain, !isStandIn, let limit = path.videoLimit, let own = control.budget.sourceRate {
      plan.bitrate = max(plan.bitrate, min(limit, own, configuration.videoBandwidthLimit ?? .max))
    }
    control.status.targetBitrate = plan.bitrate

    let isQueued = worker.submit(limit: Self.maxWaitingPictures) { [plan] encoding in
      encoding.encoder?.discardBudget(plan.rest)
      let picture = format == nil ? picture.scaledDown(by: Double(plan.quarters) / 4) : picture
      let settings =
        format?.settings(bitrate: plan.bitrate, actualFrameRate: frameRate)
        ?? VideoEncoderSettings(size: picture.size, frameRate: frameRate, bitrate: plan.bitrate)
      self.encode(picture, settings, asKeyFrame: asKeyFrame, with: encoding)
    }
    if !isQueued { control.status.framesDropped += 1 }
    return isQueued
  }

  private func encode(
    _ picture: VideoFrame, _ settings: VideoEncoderSettings, asKeyFrame: Bool, with encoding: Encoding
  ) {
    do {
      let isAlike = encoding.settings?.size == settings.size && encoding.settings?.frameRate == settings.frameRate
      if !isAlike || encoding.encoder?.setBitrate(settings.bitrate) != true {
        encoding.encoder = try makeEncoder(settings)
      }
      encoding.settings = settings
      for frame in try encoding.encoder?.encode(picture, asKeyFrame: asKeyFrame) ?? [] {
        fanout.send(encoding.packetizer.packetize(frame))
        control.withLock { control in
          control.adapter.encoded(bytes: frame.data.count, at: .now)
          control.status.size = settings.size
        }
      }
    } catch {
      if failure.result == nil { Log.debug("\(error)") }
      failure.fail(error)
    }
  }

  private func makeEncoder(_ settings: VideoEncoderSettings) throws -> any VideoEncoder {
    guard codec == .h264 else { return try VP8Encoder(settings) }
    guard let h264 = configuration.h264 else { throw CodecError.noH264 }
    return try h264.makeEncoder(settings)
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
