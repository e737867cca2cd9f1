import Basics
import CFFmpeg

/// Turns one audio track's packets into items.
final class AudioInput: TrackInput {
  let track: SourceSummary.Track
  private let timeBase: AVRational
  private let decoder: Decoder
  private let converter = SoundConverter()
  private var timeline: TrackTimeline

  init?(
    _ stated: UnsafePointer<AVCodecParameters>, timeBase: AVRational, options: SourceOptions, timeline: TrackTimeline
  ) {
    let parameters = stated.pointee
    guard let decoder = Decoder(stated, timeBase: timeBase, inStep: true) else { return nil }
    (self.decoder, self.timeline, self.timeBase) = (decoder, timeline, timeBase)
    let verdict = CopyVerdict(audio: parameters, options: options)
    let channels = parameters.ch_layout.nb_channels
    track = SourceSummary.Track(
      kind: .audio, codec: parameters.codec_id.name,
      details: "\(parameters.sample_rate) Hz, \(channels) channel\(channels == 1 ? "" : "s")", copiedAs: verdict.codec,
      reason: verdict.reason)
  }

  func items(from packet: Packet?, _: PictureDemand) -> [SourceItem] {
    if track.copiedAs != nil, let packet, let copied = copy(packet) { return [copied] }
    var sounds: [AudioFrame] = []
    decoder.decode(packet) { frame in
      let duration = Duration.ticks(Int64(frame.pointee.nb_samples), rate: max(1, Int(frame.pointee.sample_rate)))
      let time = timeline.place(timeBase.span(of: frame.pointee.best_effort_timestamp), lasting: duration)
      if let sound = converter.convert(frame, time: time) { sounds.append(sound) }
    }
    if packet == nil, let end = timeline.end, var rest = converter.drain(at: end) {
      rest.captureTime = end - rest.duration
      sounds.append(rest)
    }
    return sounds.flatMap(Self.pieces)
  }

  /// Nil for a packet that does not fit in one datagram, which is encoded again instead.
  private func copy(_ packet: Packet) -> SourceItem? {
    let bytes = packet.bytes
    guard bytes.count <= Opus.maxPacket, let length = Opus.length(of: bytes.span) else { return nil }
    let time = timeline.place(
      timeBase.span(of: packet.pointer.pointee.pts), lasting: .ticks(Int64(length), rate: AudioFrame.sampleRate))
    return .opus(EncodedFrame(.opus, data: bytes, isKeyFrame: true, captureTime: time))
  }

  /// Some formats have frames of 100 ms and more, which would leave in bursts.
  private static func pieces(of sound: AudioFrame) -> [SourceItem] {
    let length = sound.length > 1440 ? 960 : sound.length
    return stride(from: 0, to: sound.length, by: max(1, length)).map { start in
      .sound(
        AudioFrame(
          samples: Array(sound.samples[(2 * start)...].prefix(2 * length)),
          captureTime: sound.captureTime + .ticks(Int64(start), rate: AudioFrame.sampleRate)))
    }
  }
}
