import Basics
import CFFmpeg

/// Encodes audio with a fixed bitrate, such as G.711, through libswresample and libavcodec.
final class FFmpegAudioEncoder: AudioEncoder {
  private let codec: MediaCodec
  private let context: CodecContext
  private var resampler: OpaquePointer?

  init(_ codec: MediaCodec) throws(FFmpegCoderError) {
    guard let encoder = avcodec_find_encoder(codec.ffmpegID) else {
      throw .unknownEncoder(codec, name: nil, available: [])
    }
    self.codec = codec
    context = CodecContext(encoder)
    let native = context.pointer
    native.pointee.sample_fmt = AV_SAMPLE_FMT_S16
    native.pointee.sample_rate = Int32(codec.clockRate)
    av_channel_layout_default(&native.pointee.ch_layout, Int32(codec.channelCount))
    var stereo = AVChannelLayout()
    av_channel_layout_default(&stereo, Int32(AudioFrame.channels))
    swr_alloc_set_opts2(
      &resampler, &native.pointee.ch_layout, AV_SAMPLE_FMT_S16, native.pointee.sample_rate, &stereo, AV_SAMPLE_FMT_S16,
      Int32(AudioFrame.sampleRate), 0, nil)
    do throws(FFmpegError) {
      try FFmpeg.check(swr_init(resampler))
      try context.open()
    } catch {
      throw .encoderFailed(name: codec.ffmpegName, reason: error.description)
    }
  }

  deinit { swr_free(&resampler) }

  func adapt(bitrate: Int, loss: Double) {}

  func encode(_ audio: AudioFrame) throws -> EncodedFrame {
    let packet = Packet()
    do throws(FFmpegError) {
      let frame = try resampled(audio)
      try FFmpeg.check(avcodec_send_frame(context.pointer, frame.pointer))
      try FFmpeg.check(avcodec_receive_packet(context.pointer, packet.pointer))
    } catch {
      throw FFmpegCoderError.encoderFailed(name: codec.ffmpegName, reason: error.description)
    }
    let delay = Duration.ticks(swr_get_delay(resampler, Int64(AudioFrame.sampleRate)), rate: AudioFrame.sampleRate)
    return EncodedFrame(codec, data: packet.bytes, isKeyFrame: true, captureTime: audio.captureTime - delay)
  }

  /// The filter holds a few samples back. The first frame makes up for them with silence, so that all are as long.
  private func resampled(_ audio: AudioFrame) throws(FFmpegError) -> Frame {
    let length = audio.length * codec.clockRate / AudioFrame.sampleRate
    var samples = [Int16](repeating: 0, count: length * codec.channelCount)
    let converted = samples.withUnsafeMutableBytes { outputBytes in
      audio.samples.withUnsafeBytes { inputBytes in
        var output = outputBytes.baseAddress?.assumingMemoryBound(to: UInt8.self)
        var input = inputBytes.baseAddress?.assumingMemoryBound(to: UInt8.self)
        return swr_convert(resampler, &output, Int32(length), &input, Int32(audio.length))
      }
    }
    try FFmpeg.check(converted)
    let count = Int(converted) * codec.channelCount
    samples = Array(samples[count...] + samples[..<count])

    let frame = Frame()
    frame.pointer.pointee.format = AV_SAMPLE_FMT_S16.rawValue
    frame.pointer.pointee.nb_samples = Int32(length)
    av_channel_layout_default(&frame.pointer.pointee.ch_layout, Int32(codec.channelCount))
    try FFmpeg.check(av_frame_get_buffer(frame.pointer, 0))
    UnsafeMutableRawPointer(frame.pointer.pointee.data.0)?.copyMemory(from: samples, byteCount: 2 * samples.count)
    return frame
  }
}
