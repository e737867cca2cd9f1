import Basics
import CFFmpeg

/// Turns one video track's packets into frames: with their own bytes where those are fit to copy, else decoded.
final class VideoInput: TrackInput {
  /// Catching up is spread over several frames, so that the audio does not stall.
  private static let catchUpSlice = Duration.milliseconds(25)
  /// These decoders show grey smears when they start between key frames. H.264's shows nothing until it has recovered.
  private static let codecsThatNeedAKeyFrame = [
    AV_CODEC_ID_HEVC, AV_CODEC_ID_MPEG4, AV_CODEC_ID_MPEG2VIDEO, AV_CODEC_ID_MPEG1VIDEO,
  ]
  /// A stream that refreshes gradually has no key frames at all.
  private static let maxPacketsBeforeKeyFrame = 600

  private(set) var track: SourceSummary.Track
  private let timeBase: AVRational
  private let frameRate: Double
  private let shape: VideoShape
  private let converter: VideoConverter
  private let fullSizeConverter = VideoConverter(VideoShape(limit: .none))
  private let deferred: DeferredDecoder
  private let frameOrder: FrameOrder?
  private var normalizer: VideoNormalizer?
  private var size: VideoSize
  private var isSizeKnown: Bool
  private var rateLimit: FrameRateLimit
  private var timeline: TrackTimeline
  private var forecast = KeyFrameForecast()
  private var packetsLeftToSkip: Int
  private var followsCut = false

  init?(
    _ stated: UnsafePointer<AVCodecParameters>, timeBase: AVRational, frameRate: Double, shape: VideoShape,
    options: SourceOptions, timeline: TrackTimeline
  ) {
    let parameters = stated.pointee
    let fitness = CopyFitness(video: parameters, frameRate: frameRate, shape: shape, options: options)
    guard let decoder = Decoder(stated, timeBase: timeBase, inStep: fitness.codec != nil) else { return nil }
    self.timeBase = timeBase
    self.timeline = timeline
    self.shape = shape
    self.frameRate = min(frameRate, options.frameRate ?? .infinity)
    frameOrder = options.frameOrder
    rateLimit = FrameRateLimit(options.frameRate)
    converter = VideoConverter(shape)
    deferred = DeferredDecoder(decoder)
    normalizer = fitness.codec.map { VideoNormalizer($0, setup: parameters.extraBytes) }
    isSizeKnown = parameters.size.isUsable
    size = isSizeKnown ? parameters.size : options.preferredSize
    packetsLeftToSkip = Self.codecsThatNeedAKeyFrame.contains(parameters.codec_id) ? Self.maxPacketsBeforeKeyFrame : 0
    let details = shape.describe(parameters.size, at: frameRate, isEncoded: fitness.codec == nil)
    track = SourceSummary.Track(
      kind: .video, codec: parameters.codec_id.name,
      details: details + (parameters.isHDR ? ", HDR that is not tone-mapped and will look pale" : ""), fitness: fitness)
  }

  func frames(from packet: Packet?, _ demand: DecodingDemand) -> [SourceFrame] {
    if let packet, packetsLeftToSkip > 0 {
      packetsLeftToSkip = packet.isKeyFrame ? 0 : packetsLeftToSkip - 1
      guard packet.isKeyFrame else { return [] }
    }
    guard let codec = track.fitness.codec else { return decode(packet) }
    guard let packet, let normalized = normalizer?.normalize(packet.bytes) else { return [] }
    if normalized.hasBSlices { track.fitness.noteBFrame() }
    guard track.fitness.codec != nil else {
      Log.info("The video is encoded from here on, because \(track.reason).")
      deferred.catchUp(within: nil) { _ in }
      return decode(packet)
    }
    let frame = EncodedFrame(codec, data: normalized.data, isKeyFrame: normalized.isKeyFrame, captureTime: .zero)
    if !track.fitness.isForced {
      // The packets that carried the parameter sets may never reach the decoder.
      let needsParameterSets = frame.isKeyFrame && normalizer?.isLengthPrefixed == false
      deferred.hold(needsParameterSets ? Packet(frame) : packet, isKeyFrame: frame.isKeyFrame)
    }
    guard !packet.isCutOff else {
      followsCut = true
      return []
    }
    return [.video(copy(frame, stampedAs: packet.pointer.pointee, demand))]
  }

  private func copy(_ frame: EncodedFrame, stampedAs stamps: AVPacket, _ demand: DecodingDemand) -> VideoSample {
    // Forced B-frames go out in decoding order, and their times must rise all the same.
    let stated =
      frameOrder?.note(frame, shownAt: timeBase.span(of: stamps.pts))
      ?? timeBase.span(of: track.fitness.isForced ? stamps.dts : stamps.pts)
    let time = timeline.place(stated ?? timeBase.span(of: max(stamps.pts, stamps.dts)), lasting: frameDuration)
    if frame.isKeyFrame { forecast.noteKeyFrame(at: time) }
    if frame.isKeyFrame, !isSizeKnown, let found = frame.videoSize {
      size = found
      isSizeKnown = true
    }
    var sample = VideoSample(original: frame, size: size, frameRate: frameRate).at(time)
    sample.followsGap = followsCut
    let need = demand(frame.mediaCodec)
    if followsCut, !frame.isKeyFrame {
      // The frame refers to others that are cut off, so only its decoded form can be shown.
      deferred.catchUp(within: nil) { attach($0, to: &sample) }
    } else if need == .always || (need == .untilKeyFrame && !forecast.isKeyFrameNear(time)) {
      deferred.catchUp(within: Self.catchUpSlice) { attach($0, to: &sample) }
    }
    followsCut = false
    return sample
  }

  private func attach(_ decoded: UnsafePointer<AVFrame>, to sample: inout VideoSample) {
    guard let frame = fullSizeConverter.convert(decoded, time: sample.captureTime) else { return }
    sample.unscaledPicture = frame
    sample.picture = frame.letterboxed(in: shape.size(for: frame.size))
  }

  private var frameDuration: Duration { .seconds(1 / frameRate) }

  private func decode(_ packet: Packet?) -> [SourceFrame] {
    var frames: [SourceFrame] = []
    deferred.decoder.decode(packet) { decoded in
      let time = timeline.place(timeBase.span(of: decoded.pointee.best_effort_timestamp), lasting: frameDuration)
      guard rateLimit.admits(at: time), let frame = converter.convert(decoded, time: time) else { return }
      frames.append(.video(VideoSample(picture: frame, frameRate: frameRate)))
    }
    return frames
  }
}

/// Drops frames evenly, down to a rate.
struct FrameRateLimit {
  private let interval: Duration?
  private var due: Instant?

  init(_ rate: Double?) { interval = rate.map { .seconds(1 / $0) } }

  mutating func admits(at time: Instant) -> Bool {
    guard let interval else { return true }
    if let due, time < due - interval / 4 { return false }
    due = max(due ?? time, time - interval / 2) + interval
    return true
  }
}
