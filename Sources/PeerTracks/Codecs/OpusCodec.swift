import Basics
import CMedia

final class OpusEncoder: AudioEncoder {
  private let handle: OpaquePointer
  private let delay: Duration

  init() throws(CodecError) {
    var status = OPUS_OK
    guard let handle = opus_encoder_create(Int32(AudioFrame.sampleRate), 2, OPUS_APPLICATION_AUDIO, &status) else {
      throw .encoderFailed(.opus, reason: String(cString: opus_strerror(status)))
    }
    self.handle = handle
    shim_opus_encoder_set(handle, OPUS_SET_INBAND_FEC_REQUEST, 1)
    shim_opus_encoder_set(handle, OPUS_SET_COMPLEXITY_REQUEST, 5)
    delay = .ticks(Int64(shim_opus_lookahead(handle)), rate: AudioFrame.sampleRate)
  }

  deinit { opus_encoder_destroy(handle) }

  /// With loss expected, each packet also carries a rough copy of the one before.
  func adapt(bitrate: Int, loss: Double) {
    shim_opus_encoder_set(handle, OPUS_SET_BITRATE_REQUEST, Int32(bitrate.clamped(to: 6000...450_000)))
    // For music libopus leaves its speech mode, the only one with such copies, unless it expects over 8% loss.
    shim_opus_encoder_set(
      handle, OPUS_SET_PACKET_LOSS_PERC_REQUEST, loss < 0.02 ? 0 : Int32((loss * 100).clamped(to: 10...30)))
  }

  /// The packet's time allows for the encoder's look-ahead, by which its audio lags.
  func encode(_ frame: AudioFrame) throws(CodecError) -> EncodedFrame {
    var length: Int32 = 0
    let data = [UInt8](unsafeUninitializedCapacity: Opus.maxPacket) { buffer, count in
      length = opus_encode(handle, frame.samples, Int32(frame.length), buffer.baseAddress!, Int32(buffer.count))
      count = max(0, Int(length))
    }
    guard length > 0 else { throw .encoderFailed(.opus, reason: String(cString: opus_strerror(length))) }
    return EncodedFrame(.opus, data: data, isKeyFrame: true, captureTime: frame.captureTime - delay)
  }
}

final class OpusDecoder: FrameDecoder {
  private static let maxConcealedPackets = 10
  private static let maxFramesInPacket = 48

  private let handle: OpaquePointer

  init() throws(CodecError) {
    var status = OPUS_OK
    guard let handle = opus_decoder_create(Int32(AudioFrame.sampleRate), 2, &status) else {
      throw .decoderFailed(.opus, reason: String(cString: opus_strerror(status)))
    }
    self.handle = handle
  }

  deinit { opus_decoder_destroy(handle) }

  func decode(_ frame: EncodedFrame) throws -> [DecodedFrame] {
    // The last of the lost packets is rebuilt from this one's copy of it, and those before are made up.
    let lost = frame.packetsLostBefore <= Self.maxConcealedPackets ? frame.packetsLostBefore : 0
    return try (0...lost).reversed().map { .audio(try decode(frame, packetsBack: $0)) }
  }

  /// Whether the packet carries a rough copy of the one before: the LBRR flags of RFC 6716 §4.2.3.
  static func hasRedundancy(_ packet: [UInt8]) -> Bool {
    let firstCELTOnlyContents: UInt8 = 0x80
    guard let contents = packet.first, contents < firstCELTOnlyContents else { return false }
    var sizes = [Int16](repeating: 0, count: maxFramesInPacket)
    var start: Int32 = 0
    let count = opus_packet_parse(packet, Int32(clamping: packet.count), nil, nil, &sizes, &start)
    guard count > 0, sizes[0] > 0, let flags = packet.span.byte(at: Int(start)) else { return false }
    // Each channel has a flag of voice activity for each 20 ms, and then the one that is sought.
    let frameLength = Int(opus_packet_get_samples_per_frame(packet, Int32(AudioFrame.sampleRate)))
    let flagsPerChannel = max(1, frameLength / AudioFramer.frameLength) + 1
    return (1...Int(opus_packet_get_nb_channels(packet))).contains { flags >> (8 - $0 * flagsPerChannel) & 1 == 1 }
  }

  /// Makes up what follows the last packet. `length` is a multiple of 2.5 ms.
  func conceal(length: Int) -> [Int16] {
    var samples = [Int16](repeating: 0, count: length * AudioFrame.channels)
    _ = opus_decode(handle, nil, 0, &samples, Int32(length), 0)
    return samples
  }

  func decode(_ frame: EncodedFrame, packetsBack: Int) throws -> AudioFrame {
    let length = Opus.sampleCount(of: frame.data) ?? 0
    var audio = AudioFrame.silence(
      length: length, captureTime: frame.captureTime - (frame.audioDuration ?? .zero) * packetsBack)
    let size = packetsBack > 1 ? 0 : Int32(clamping: frame.data.count)
    let result = opus_decode(handle, frame.data, size, &audio.samples, Int32(length), packetsBack == 1 ? 1 : 0)
    guard result == length else {
      throw CodecError.decoderFailed(.opus, reason: String(cString: opus_strerror(result)))
    }
    return audio
  }
}
