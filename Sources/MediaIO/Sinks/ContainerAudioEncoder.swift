import Basics
import CFFmpeg

/// Encodes audio for a container, in frames of whatever length its codec has.
final class ContainerAudioEncoder {
  private static let bitrate: Int64 = 128_000
  /// A frame that starts further than this from the end of the last follows a loss.
  private static let maxSlip = Duration.milliseconds(5)

  let context: CodecContext
  private var pending = AudioFrame(samples: [], captureTime: .zero)

  init(named name: String, hasGlobalHeader: Bool) throws(FFmpegError) {
    guard let encoder = avcodec_find_encoder_by_name(name) else { throw FFmpegError(code: SHIM_AVERROR_NO_ENCODER) }
    context = CodecContext(encoder)
    let native = context.pointer
    native.pointee.sample_fmt = name == "aac" ? AV_SAMPLE_FMT_FLTP : AV_SAMPLE_FMT_S16
    native.pointee.sample_rate = Int32(AudioFrame.sampleRate)
    native.pointee.time_base = AVRational(num: 1, den: Int32(AudioFrame.sampleRate))
    native.pointee.bit_rate = Self.bitrate
    av_channel_layout_default(&native.pointee.ch_layout, Int32(AudioFrame.channels))
    if hasGlobalHeader { native.pointee.flags |= AV_CODEC_FLAG_GLOBAL_HEADER }
    try context.open(options: ["aac_coder": "fast"])
  }

  /// The packets' times count from `origin`, in the context's time base.
  func encode(_ audio: AudioFrame, origin: Instant) throws(FFmpegError) -> [Packet] {
    if (audio.captureTime - (pending.captureTime + pending.duration)).magnitude > Self.maxSlip {
      pending = audio
    } else {
      pending.samples += audio.samples
    }
    let statedLength = Int(context.pointer.pointee.frame_size)
    let length = statedLength > 0 ? statedLength : pending.length
    var packets: [Packet] = []
    while length > 0, pending.length >= length {
      let frame = try makeFrame(length: length)
      frame.pointer.pointee.pts = (pending.captureTime - origin).ticks(rate: AudioFrame.sampleRate)
      try FFmpeg.check(avcodec_send_frame(context.pointer, frame.pointer))
      pending.samples.removeFirst(length * AudioFrame.channels)
      pending.captureTime += .ticks(Int64(length), rate: AudioFrame.sampleRate)
      while case let packet = Packet(), avcodec_receive_packet(context.pointer, packet.pointer) >= 0 {
        packets.append(packet)
      }
    }
    return packets
  }

  private func makeFrame(length: Int) throws(FFmpegError) -> Frame {
    let frame = Frame()
    let format = context.pointer.pointee.sample_fmt
    frame.pointer.pointee.format = format.rawValue
    frame.pointer.pointee.nb_samples = Int32(length)
    av_channel_layout_default(&frame.pointer.pointee.ch_layout, Int32(AudioFrame.channels))
    try FFmpeg.check(av_frame_get_buffer(frame.pointer, 0))
    let planes = [frame.pointer.pointee.data.0, frame.pointer.pointee.data.1].map(UnsafeMutableRawPointer.init)
    guard format == AV_SAMPLE_FMT_FLTP else {
      planes[0]?.copyMemory(from: pending.samples, byteCount: length * AudioFrame.channels * MemoryLayout<Int16>.size)
      return frame
    }
    for (channel, plane) in planes.enumerated() {
      let floats = plane?.assumingMemoryBound(to: Float.self)
      for index in 0..<length { floats?[index] = Float(pending.samples[index * AudioFrame.channels + channel]) / 32768 }
    }
    return frame
  }
}
