import Basics
import CFFmpeg

/// Turns one video track's packets into items: copied where that is safe, and decoded otherwise.
final class VideoInput: TrackInput {
  let track: SourceSummary.Track
  private let timeBase: AVRational
  private let decoder: Decoder
  private let converter: PictureConverter
  private let unscaledConverter = PictureConverter(PictureShape(limit: .none))
  private let frameRate: Double
  private var rateLimit: FrameRateLimit
  private var timeline: TrackTimeline
  private var copier: VideoCopier?

  init?(
    _ parameters: UnsafePointer<AVCodecParameters>, timeBase: AVRational, frameRate: Double, shape: PictureShape,
    options: SourceOptions, timeline: TrackTimeline
  ) {
    let verdict = CopyVerdict(video: parameters.pointee, frameRate: frameRate, shape: shape, options: options)
    guard let decoder = Decoder(parameters, timeBase: timeBase, inStep: verdict.codec != nil) else { return nil }
    let size = VideoSize(width: Int(parameters.pointee.width), height: Int(parameters.pointee.height))
    (self.decoder, self.timeBase, self.timeline, converter) = (decoder, timeBase, timeline, PictureConverter(shape))
    (self.frameRate, rateLimit) = (min(frameRate, options.frameRate ?? .infinity), FrameRateLimit(options.frameRate))
    let setup = [UInt8](
      UnsafeBufferPointer(start: parameters.pointee.extradata, count: Int(parameters.pointee.extradata_size)))
    copier = verdict.codec.map {
      VideoCopier(
        codec: $0, size: size.isUsable ? size : options.preferredSize, setup: setup, isForced: options.copy == .always)
    }
    track = SourceSummary.Track(
      kind: .video, codec: parameters.pointee.codec_id.name,
      details: shape.describe(size, at: frameRate, isEncoded: verdict.codec == nil),
      copiedAs: verdict.codec, reason: verdict.reason)
  }

  func items(from packet: Packet?, _ demand: PictureDemand) -> [SourceItem] {
    guard let copier else { return decode(packet) }
    guard let packet else { return [] }
    let stamps = packet.pointer.pointee
    let stated =
      timeBase.span(of: copier.isForced ? stamps.dts : stamps.pts) ?? timeBase.span(of: max(stamps.pts, stamps.dts))
    switch copier.take(packet) {
    case .empty: return []
    case .unfit:
      Log.info("The video turns out to have B-frames, so it is encoded from here on.")
      self.copier = nil
      copier.catchUp(with: decoder, within: nil) { _ in }
      return decode(packet)
    case .frame(var original):
      original.captureTime = timeline.place(stated, lasting: .seconds(1 / frameRate))
      var sample = VideoSample(original: original, size: copier.size, frameRate: frameRate)
      copier.decode(upTo: original, with: decoder, need: demand(original.mediaCodec)) { frame in
        sample.picture = converter.convert(frame, time: original.captureTime)
        let stored = VideoSize(width: Int(frame.pointee.width), height: Int(frame.pointee.height))
        guard sample.picture?.size != stored else { return }
        sample.unscaledPicture = unscaledConverter.convert(frame, time: original.captureTime)
      }
      return [.video(sample)]
    }
  }

  private func decode(_ packet: Packet?) -> [SourceItem] {
    var items: [SourceItem] = []
    decoder.decode(packet) { frame in
      let time = timeline.place(
        timeBase.span(of: frame.pointee.best_effort_timestamp), lasting: .seconds(1 / frameRate))
      guard rateLimit.admits(at: time), let picture = converter.convert(frame, time: time) else { return }
      items.append(.video(VideoSample(picture: picture, frameRate: frameRate)))
    }
    return items
  }
}

/// Drops pictures evenly, down to a rate.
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
