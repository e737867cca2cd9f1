import Basics
import CFFmpeg
import Glibc

/// Decodes audio into a WAV file. libavformat would state the length only at the end; this states it at every flush.
final class WaveFile: MediaFile {
  /// WAV counts bytes in 32 bits, which some readers take as signed.
  static let maxSize = 2_000_000_000
  private static let headerSize = 44

  private let descriptor: Int32
  private let path: String
  private let format: WaveFormat
  private let decoder: Decoder?
  private var resampler: OpaquePointer?
  private var pending: [UInt8] = []
  private var dataSize = 0

  /// Takes over the descriptor.
  init(descriptor: Int32, path: String, codec: MediaCodec, format wanted: WaveFormat) throws(RecordingError) {
    self.descriptor = descriptor
    self.path = path
    format = WaveFormat(
      sampleRate: wanted.sampleRate.clamped(to: 8000...192_000),
      bitsPerSample: wanted.bitsPerSample.clamped(to: 8...32) / 8 * 8,
      channels: wanted.channels.clamped(to: 1...2))
    decoder = Decoder(codec)
    guard decoder != nil else { throw .muxingFailed(path: path, reason: "it has no \(codec.name) decoder") }
    try append(header)
  }

  deinit {
    swr_free(&resampler)
    close(descriptor)
  }

  var byteCount: Int { Self.headerSize + dataSize + pending.count }

  /// Times are not needed, since the recording has filled every gap.
  func write(_ frame: EncodedFrame, at _: Duration) -> Bool {
    var isDecoded = false
    decoder?.decode(Packet(frame.data, time: .zero)) { audio in
      if resampler == nil { makeResampler(for: audio) }
      let planes = UnsafeMutableRawPointer(audio.pointee.extended_data).assumingMemoryBound(
        to: UnsafePointer<UInt8>?.self)
      convert(planes, length: audio.pointee.nb_samples)
      isDecoded = resampler != nil
    }
    return isDecoded
  }

  func flush() throws(RecordingError) {
    try append(pending)
    dataSize += pending.count
    pending = []
    guard pwrite(descriptor, header, Self.headerSize, 0) == Self.headerSize else {
      throw .cannotWrite(path: path, errno: errno)
    }
  }

  func finish() throws(RecordingError) {
    convert(nil, length: 0)
    try flush()
  }

  private var header: [UInt8] {
    func number(_ value: Int, bytes: Int = 4) -> [UInt8] {
      (0..<bytes).map { UInt8(truncatingIfNeeded: value >> (8 * $0)) }
    }
    let blockSize = format.channels * format.bitsPerSample / 8
    let parts = [
      Array("RIFF".utf8), number(Self.headerSize - 8 + dataSize), Array("WAVEfmt ".utf8), number(16),
      number(1, bytes: 2),
      number(format.channels, bytes: 2), number(format.sampleRate), number(format.sampleRate * blockSize),
      number(blockSize, bytes: 2),
      number(format.bitsPerSample, bytes: 2), Array("data".utf8), number(dataSize),
    ]
    return parts.flatMap { $0 }
  }

  private func append(_ bytes: [UInt8]) throws(RecordingError) {
    guard bytes.withUnsafeBytes({ writeAll($0, to: descriptor) }) else { throw .cannotWrite(path: path, errno: errno) }
  }

  private func makeResampler(for audio: UnsafeMutablePointer<AVFrame>) {
    var input = audio.pointee.ch_layout
    var output = AVChannelLayout()
    av_channel_layout_default(&output, Int32(format.channels))
    swr_alloc_set_opts2(
      &resampler, &output, AV_SAMPLE_FMT_S32, Int32(format.sampleRate), &input, AVSampleFormat(audio.pointee.format),
      audio.pointee.sample_rate, 0, nil)
    if swr_init(resampler) < 0 { swr_free(&resampler) }
  }

  private func convert(_ planes: UnsafeMutablePointer<UnsafePointer<UInt8>?>?, length: Int32) {
    guard let resampler, case let room = swr_get_out_samples(resampler, length), room > 0 else { return }
    let samples = [Int32](unsafeUninitializedCapacity: Int(room) * format.channels) { buffer, count in
      var output = UnsafeMutableRawPointer(buffer.baseAddress)?.assumingMemoryBound(to: UInt8.self)
      count = format.channels * max(0, Int(swr_convert(resampler, &output, room, planes, length)))
    }
    let bias: UInt8 = format.bitsPerSample == 8 ? 0x80 : 0  // Only 8-bit samples are unsigned.
    for sample in samples {
      for shift in stride(from: 32 - format.bitsPerSample, to: 32, by: 8) {
        pending.append(UInt8(truncatingIfNeeded: sample >> shift) ^ bias)
      }
    }
  }
}
