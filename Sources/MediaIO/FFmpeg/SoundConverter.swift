import Basics
import CFFmpeg

/// Turns sound of any rate, sample format and channel layout into stereo at 48 kHz.
final class SoundConverter {
  private var resampler: OpaquePointer?
  private var input: [Int]?

  deinit { swr_free(&resampler) }

  /// `time` is that of the frame's first sample.
  func convert(_ frame: UnsafePointer<AVFrame>, time: Instant) -> AudioFrame? {
    guard prepare(for: frame.pointee) else { return nil }
    let held = Duration.ticks(swr_get_delay(resampler, Int64(AudioFrame.sampleRate)), rate: AudioFrame.sampleRate)
    let planes = UnsafeMutableRawPointer(frame.pointee.extended_data).assumingMemoryBound(
      to: UnsafePointer<UInt8>?.self)
    return resample(planes, length: frame.pointee.nb_samples, time: time - held)
  }

  /// The last few samples, which the filter was holding.
  func drain(at time: Instant) -> AudioFrame? { resampler == nil ? nil : resample(nil, length: 0, time: time) }

  private func resample(_ planes: UnsafeMutablePointer<UnsafePointer<UInt8>?>?, length: Int32, time: Instant)
    -> AudioFrame?
  {
    let room = swr_get_out_samples(resampler, length)
    guard (1...60 * AudioFrame.sampleRate).contains(Int(room)) else { return nil }
    let samples = [Int16](unsafeUninitializedCapacity: Int(room) * 2) { buffer, count in
      var output = UnsafeMutableRawPointer(buffer.baseAddress)?.assumingMemoryBound(to: UInt8.self)
      count = 2 * max(0, Int(swr_convert(resampler, &output, room, planes, length)))
    }
    return samples.isEmpty ? nil : AudioFrame(samples: samples, captureTime: time)
  }

  private func prepare(for frame: AVFrame) -> Bool {
    var layout = frame.ch_layout
    if layout.order != AV_CHANNEL_ORDER_NATIVE { av_channel_layout_default(&layout, frame.ch_layout.nb_channels) }
    let wanted = [
      Int(frame.sample_rate), Int(frame.format), Int(layout.nb_channels), Int(truncatingIfNeeded: layout.u.mask),
    ]
    guard wanted != input else { return resampler != nil }
    input = wanted
    swr_free(&resampler)
    var stereo = AVChannelLayout()
    av_channel_layout_default(&stereo, 2)
    swr_alloc_set_opts2(
      &resampler, &stereo, AV_SAMPLE_FMT_S16, Int32(AudioFrame.sampleRate), &layout, AVSampleFormat(frame.format),
      frame.sample_rate, 0, nil)
    // A count of channels with no known layout has no downmix, so the first two are taken.
    if layout.order != AV_CHANNEL_ORDER_NATIVE, layout.nb_channels >= 2, layout.nb_channels <= 64 {
      let count = Int(layout.nb_channels)
      swr_set_matrix(resampler, (0..<2 * count).map { $0 == 0 || $0 == count + 1 ? 1 : 0 }, Int32(count))
    }
    if resampler != nil, swr_init(resampler) < 0 { swr_free(&resampler) }
    return resampler != nil
  }
}
