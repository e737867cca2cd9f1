import Basics
import CFFmpeg

/// Encodes audio with a fixed bitrate, such as G.711, through libswresample and libavcodec.
final class FFmpegAudioEncoder: AudioEncoder {
  private let codec: MediaCodec
  private let context: CodecContext
  private let resampler: Resampler

  init(_ codec: MediaCodec) throws(FFmpegCoderError) {
    guard let encoder = avcodec_find_encoder(codec.ffmpegID) else {
      throw .unknownEncoder(codec, name: nil, available: [])
    }
    self.codec = codec
    context = CodecContext(encoder)
    resampler = Resampler(from: .standard, to: AudioFormat(rate: codec.clockRate, channels: codec.channelCount))
    let native = context.pointer
    native.pointee.sample_fmt = AV_SAMPLE_FMT_S16
    native.pointee.sample_rate = Int32(codec.clockRate)
    av_channel_layout_default(&native.pointee.ch_layout, Int32(codec.channelCount))
    do throws(FFmpegError) {
      try context.open()
    } catch {
      throw .encoderFailed(name: codec.ffmpegName, reason: error.description)
    }
  }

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
    return EncodedFrame(codec, data: packet.bytes, isKeyFrame: true, captureTime: audio.captureTime - resampler.delay)
  }

  /// The filter holds a few samples back. The first frame makes up for them with silence, so that all are as long.
  private func resampled(_ audio: AudioFrame) throws(FFmpegError) -> Frame {
    let wanted = audio.length * codec.clockRate / AudioFrame.sampleRate * codec.channelCount
    let converted = resampler.convert(audio.samples[...])
    let samples = [Int16](repeating: 0, count: max(0, wanted - converted.count)) + converted
    let length = samples.count / codec.channelCount

    let frame = Frame()
    frame.pointer.pointee.format = AV_SAMPLE_FMT_S16.rawValue
    frame.pointer.pointee.nb_samples = Int32(length)
    av_channel_layout_default(&frame.pointer.pointee.ch_layout, Int32(codec.channelCount))
    try FFmpeg.check(av_frame_get_buffer(frame.pointer, 0))
    UnsafeMutableRawPointer(frame.pointer.pointee.data.0)?.copyMemory(from: samples, byteCount: 2 * samples.count)
    return frame
  }
}
