import Basics
import EventLoop
import RTP
import Synchronization

/// A stream's pictures in one codec: copied from the source while that works, and encoded otherwise.
final class VideoLane: Sendable {
  /// Pictures that wait for the encoder, the one in it included. More would only add delay.
  private static let mostWaitingPictures = 4
  private static let mostWaitingCopies = 256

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
  }

  let codec: Codec
  let fanout = Fanout()
  private let configuration: MediaConfiguration
  private let failure: Promise<Never>
  private let worker = CodecWorker(Encoding())
  private let control: Mutex<Control>

  init(codec: Codec, configuration: MediaConfiguration, failure: Promise<Never>) {
    (self.codec, self.configuration, self.failure) = (codec, configuration, failure)
    control = Mutex(Control(choice: CopyChoice(codec: codec)))
  }

  var status: EncoderStatus { control.withLock { $0.status } }

  func setMuted(_ isMuted: Bool) { control.withLock { $0.choice.isMuted = isMuted } }
  func requestKeyFrame() { control.withLock { $0.choice.requestKeyFrame() } }

  func pictureNeed(whenOffered offered: Codec) -> PictureNeed {
    fanout.isEmpty ? .none : control.withLock { $0.choice.pictureNeed(whenOffered: offered) }
  }

  func send(_ sample: VideoSample) {
    let (now, limit) = (Instant.now, fanout.path.videoLimit)
    control.withLock { control in
      guard !fanout.isEmpty else { return control.choice.missed(wasKeyFrame: true) }
      if let original = sample.original, original.codec == codec {
        control.budget.offered(
          bytes: original.data.count, limit: [limit, configuration.videoBandwidthLimit].compactMap { $0 }.min(), at: now
        )
        control.choice.prefersEncoding = !control.budget.allowsCopying
      }
      switch control.choice.choose(for: sample, at: now) {
      case .skip: break
      case .copy(let frame):
        (control.status.size, control.status.targetBitrate, control.status.isLimited) = (
          sample.size, nil, control.choice.prefersEncoding
        )
        let isQueued = worker.submit(limit: Self.mostWaitingCopies) { encoding in
          encoding.encoder = nil
          self.fanout.send(encoding.packetizer.packetize(frame))
        }
        if !isQueued { control.choice.missed(wasKeyFrame: true) }
      case .encode(let picture, let asKeyFrame):
        if !submit(
          picture, frameRate: sample.frameRate, asKeyFrame: asKeyFrame, limit: limit, control: &control, at: now)
        {
          control.choice.missed(wasKeyFrame: asKeyFrame)
        }
      }
    }
  }

  private func submit(
    _ picture: VideoFrame, frameRate: Double, asKeyFrame: Bool, limit: Int?, control: inout Control, at now: Instant
  ) -> Bool {
    let rate = frameRate.isFinite ? frameRate.clamped(to: 1...240) : 30
    let fullRate = configuration.videoBitrate(for: picture.size, frameRate: rate)
    guard var plan = control.adapter.plan(fullRate: fullRate, frameRate: rate, limit: limit, at: now) else {
      return false
    }
    control.status.isLimited = plan.bitrate < fullRate || control.choice.prefersEncoding
    // In place of a copy, the encoder may go up to the source's own rate. Only that can show that the path takes it again.
    if control.choice.prefersEncoding, let limit, let own = control.budget.sourceRate {
      plan.bitrate = max(plan.bitrate, min(limit, own, configuration.videoBandwidthLimit ?? .max))
    }
    control.status.targetBitrate = plan.bitrate
    let isQueued = worker.submit(limit: Self.mostWaitingPictures) { [plan] in
      $0.encoder?.forgo(plan.rest)
      let picture = picture.shrunk(toQuarters: plan.quarters)
      self.encode(
        picture, VideoEncoderSettings(size: picture.size, frameRate: rate, bitrate: plan.bitrate),
        asKeyFrame: asKeyFrame, with: $0)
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
