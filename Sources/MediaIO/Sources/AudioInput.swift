import Basics
import CFFmpeg

/// Turns one audio track's packets into frames.
final class AudioInput: TrackInput {
  /// Some formats have frames of 100 ms and more, which would leave in bursts. Those are cut into pieces.
  private static let maxFrameLength = 1440
  private static let pieceLength = 960
  private static let flacMarker = Array("fLaC".utf8)

  let track: SourceSummary.Track
  private let timeBase: AVRational
  private let statedRate: Int32
  private let isFLAC: Bool
  private let converter = AudioConverter()
  private var decoder: Decoder
  private var timeline: TrackTimeline
  /// FLAC's timestamps count samples, and are read at the first rate. They mean nothing once the rate has changed.
  private var trustsTimestamps = true
  /// A packet that spans the place where two FLAC files were joined.
  private var heldJoint: Packet?

  init?(
    _ stated: UnsafePointer<AVCodecParameters>, timeBase: AVRational, options: SourceOptions, timeline: TrackTimeline
  ) {
    guard let decoder = Decoder(stated, timeBase: timeBase, inStep: true) else { return nil }
    let parameters = stated.pointee
    self.decoder = decoder
    self.timeline = timeline
    self.timeBase = timeBase
    statedRate = parameters.sample_rate
    isFLAC = parameters.codec_id == AV_CODEC_ID_FLAC
    let channels = parameters.ch_layout.nb_channels
    track = SourceSummary.Track(
      kind: .audio, codec: parameters.codec_id.name,
      details: "\(parameters.sample_rate) Hz, \(channels) channel\(channels == 1 ? "" : "s")",
      fitness: CopyFitness(audio: parameters, options: options))
  }

  func frames(from packet: Packet?, _: DecodingDemand) -> [SourceFrame] {
    if let packet, let codec = track.fitness.codec {
      guard !packet.isCutOff else { return [] }
      // A packet that cannot be made to fit in datagrams is encoded again.
      if let copied = copy(packet, as: codec) { return copied }
    }
    var frames = isFLAC ? decodeFLAC(packet) : decode(packet)
    if packet == nil, let end = timeline.end, let rest = converter.drain(endingAt: end) { frames.append(rest) }
    return frames.flatMap(Self.pieces)
  }

  private func copy(_ packet: Packet, as codec: MediaCodec) -> [SourceFrame]? {
    let whole = EncodedFrame(codec, data: packet.bytes, isKeyFrame: true, captureTime: .zero)
    let parts = whole.audioPackets
    guard let duration = whole.audioDuration, !parts.isEmpty else { return nil }
    let start = timeline.place(timeBase.span(of: packet.pointer.pointee.pts), lasting: duration)
    return parts.map { part in
      var part = part
      part.captureTime = start + (part.captureTime - .zero)
      return .encodedAudio(part)
    }
  }

  private func decode(_ packet: Packet?) -> [AudioFrame] {
    var frames: [AudioFrame] = []
    decoder.decode(packet) { frame in
      if isFLAC, frame.pointee.sample_rate != statedRate { trustsTimestamps = false }
      let duration = Duration.ticks(Int64(frame.pointee.nb_samples), rate: max(1, Int(frame.pointee.sample_rate)))
      let stated = trustsTimestamps ? timeBase.span(of: frame.pointee.best_effort_timestamp) : nil
      let time = timeline.place(stated, lasting: duration)
      if let converted = converter.convert(frame, time: time) { frames.append(converted) }
    }
    return frames
  }

  /// At a joint, FFmpeg's parser may run ahead and then yield the same bytes again. Only the next packet shows that.
  private func decodeFLAC(_ packet: Packet?) -> [AudioFrame] {
    let bytes = packet?.bytes ?? []
    var ready: [Packet?] = []
    if let joint = heldJoint.take(), bytes.isEmpty || bytes.count >= joint.size || !joint.bytes.starts(with: bytes) {
      ready.append(joint)
    }
    if bytes.firstRange(of: Self.flacMarker) == nil { ready.append(packet) } else { heldJoint = packet }
    return ready.flatMap { packet in
      let frames = decode(packet)
      guard frames.isEmpty, let packet, !packet.isCutOff else { return frames }
      return decodeAsNewFLACStream(packet)
    }
  }

  /// The decoder refuses frames that are longer or deeper than the file's header said. One with no header takes them.
  private func decodeAsNewFLACStream(_ packet: Packet) -> [AudioFrame] {
    let parameters = CodecParameters(.preferred(for: .audio))
    parameters.pointer.pointee.codec_id = AV_CODEC_ID_FLAC
    defer { withExtendedLifetime(parameters) {} }
    guard let fresh = Decoder(parameters.pointer, timeBase: timeBase, inStep: true) else { return [] }
    let previous = decoder
    decoder = fresh
    let frames = decode(packet)
    if frames.isEmpty { decoder = previous }
    return frames
  }

  private static func pieces(of frame: AudioFrame) -> [SourceFrame] {
    guard frame.length > maxFrameLength else { return [.audio(frame)] }
    return stride(from: 0, to: frame.length, by: pieceLength).map { start in
      let samples = frame.samples[(AudioFrame.channels * start)...].prefix(AudioFrame.channels * pieceLength)
      let time = frame.captureTime + .ticks(Int64(start), rate: AudioFrame.sampleRate)
      return .audio(AudioFrame(samples: Array(samples), captureTime: time))
    }
  }
}
