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

  let codec: Codec
  let fanout = Fanout()
  private let configuration: MediaConfiguration
  private let failure: Promise<Never>
  private let worker = CodecWorker(Encoding())
  private let choice: Mutex<CopyChoice>
  private let dropped = Atomic(0)

  init(codec: Codec, configuration: MediaConfiguration, failure: Promise<Never>) {
    (self.codec, self.configuration, self.failure) = (codec, configuration, failure)
    choice = Mutex(CopyChoice(codec: codec))
  }

  var framesDropped: Int { dropped.load(ordering: .relaxed) }

  func setMuted(_ isMuted: Bool) { choice.withLock { $0.isMuted = isMuted } }
  func requestKeyFrame() { choice.withLock { $0.requestKeyFrame() } }

  func pictureNeed(whenOffered offered: Codec) -> PictureNeed {
    fanout.isEmpty ? .none : choice.withLock { $0.pictureNeed(whenOffered: offered) }
  }

  func send(_ sample: VideoSample) {
    choice.withLock { choice in
      guard !fanout.isEmpty else { return choice.missed(wasKeyFrame: true) }
      switch choice.choose(for: sample, at: .now) {
      case .skip: break
      case .copy(let frame):
        let isQueued = worker.submit(limit: Self.mostWaitingCopies) { encoding in
          encoding.encoder = nil
          self.fanout.send(encoding.packetizer.packetize(frame))
        }
        if !isQueued { choice.missed(wasKeyFrame: true) }
      case .encode(let picture, let asKeyFrame):
        let isQueued = worker.submit(limit: Self.mostWaitingPictures) {
          self.encode(picture, frameRate: sample.frameRate, asKeyFrame: asKeyFrame, with: $0)
        }
        guard !isQueued else { return }
        choice.missed(wasKeyFrame: asKeyFrame)
        dropped.add(1, ordering: .relaxed)
      }
    }
  }

  private func encode(_ picture: VideoFrame, frameRate: Double, asKeyFrame: Bool, with encoding: Encoding) {
    let rate = frameRate.isFinite ? frameRate.clamped(to: 1...240) : 30
    let settings = VideoEncoderSettings(
      size: picture.size, frameRate: rate, bitrate: configuration.videoBitrate(for: picture.size, frameRate: rate))
    do {
      if encoding.encoder == nil || encoding.settings != settings {
        (encoding.encoder, encoding.settings) = (try makeEncoder(settings), settings)
      }
      for frame in try encoding.encoder?.encode(picture, asKeyFrame: asKeyFrame) ?? [] {
        fanout.send(encoding.packetizer.packetize(frame))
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
