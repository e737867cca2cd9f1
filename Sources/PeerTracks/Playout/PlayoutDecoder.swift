import Basics

/// Decodes one codec's audio for playout, and makes up what is missing.
final class PlayoutDecoder {
  /// 2.5 ms. Opus makes up only multiples of it.
  private static let concealmentUnit = 120

  let codec: MediaCodec
  private let decoder: TrackDecoder
  /// Opus conceals a loss by itself. For any other codec, the end of the last packet is repeated as it fades.
  private let opus: OpusDecoder?
  private var last: [Int16] = []

  init(_ codec: MediaCodec, codecs: CodecConfiguration) {
    self.codec = codec
    decoder = TrackDecoder(codecs: codecs)
    opus = codec == .opus ? try? OpusDecoder() : nil
  }

  /// Nil for a packet that is damaged.
  func decode(_ frame: EncodedFrame) -> [Int16]? {
    if let opus { return try? opus.decode(frame, packetsBack: 0).samples }
    let samples = (decoder.decode(frame) ?? []).flatMap { decoded -> [Int16] in
      if case .audio(let audio) = decoded { audio.samples } else { [] }
    }
    guard !samples.isEmpty else { return nil }
    last = samples
    return samples
  }

  /// The packet before this one, from the rough copy that this one carries.
  func recoverPacket(before frame: EncodedFrame) -> [Int16]? { try? opus?.decode(frame, packetsBack: 1).samples }

  /// At least `length` samples for each channel.
  func conceal(length: Int) -> [Int16] {
    let length = (length + Self.concealmentUnit - 1) / Self.concealmentUnit * Self.concealmentUnit
    if let opus { return opus.conceal(length: length) }
    let count = length * AudioFrame.channels
    last = last.suffix(count).map { $0 / 2 }
    return last + [Int16](repeating: 0, count: count - last.count)
  }
}
