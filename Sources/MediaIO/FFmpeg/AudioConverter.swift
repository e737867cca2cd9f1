import Basics
import CFFmpeg

/// Turns audio of any rate, sample format and channel layout into stereo at 48 kHz.
final class AudioConverter {
  private struct Format: Equatable {
    var rate: Int32
    var sampleFormat: Int32
    var channels: Int32
    var mask: UInt64
  }

  private var resampler: OpaquePointer?
  private var format: Format?

  deinit { swr_free(&resampler) }

  /// `time` is that of the frame's first sample.
  func convert(_ frame: UnsafePointer<AVFrame>, time: Instant) -> AudioFrame? {
    var layout = frame.pointee.ch_layout
    if layout.order != AV_CHANNEL_ORDER_NATIVE { av_channel_layout_default(&layout, layout.nb_channels) }
    let wanted = Format(
      rate: frame.pointee.sample_rate, sampleFormat: frame.pointee.format, channels: layout.nb_channels,
      mask: layout.u.mask)
    var rest: AudioFrame?
    if wanted != format {
      rest = drain(endingAt: time)
      prepare(for: wanted, layout: &layout)
    }
    guard resampler != nil else { return rest }
    let held = Duration.ticks(swr_get_delay(resampler, Int64(AudioFrame.sampleRate)), rate: AudioFrame.sampleRate)
    let planes = UnsafeMutableRawPointer(frame.pointee.extended_data).assumingMemoryBound(
      to: UnsafePointer<UInt8>?.self)
    let converted = resample(planes, length: frame.pointee.nb_samples, time: time - held)
    rest?.samples += converted?.samples ?? []
    return rest ?? converted
  }

  /// The last few samples, which the filter was holding.
  func drain(endingAt end: Instant) -> AudioFrame? {
    guard resampler != nil, var rest = resample(nil, length: 0, time: end) else { return nil }
    rest.captureTime = end - rest.duration
    return rest
  }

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

  private func prepare(for wanted: Format, layout: inout AVChannelLayout) {
    format = wanted
    swr_free(&resampler)
    var stereo = AVChannelLayout()
    av_channel_layout_default(&stereo, 2)
    swr_alloc_set_opts2(
      &resampler, &stereo, AV_SAMPLE_FMT_S16, Int32(AudioFrame.sampleRate), &layout,
      AVSampleFormat(wanted.sampleFormat),
      wanted.rate, 0, nil)
    // A count of channels with no known layout has no downmix, so the first two are taken.
    if layout.order != AV_CHANNEL_ORDER_NATIVE, layout.nb_channels >= 2, layout.nb_channels <= 64 {
      let count = Int(layout.nb_channels)
      swr_set_matrix(resampler, (0..<2 * count).map { $0 == 0 || $0 == count + 1 ? 1 : 0 }, Int32(count))
    }
    if resampler != nil, swr_init(resampler) < 0 { swr_free(&resampler) }
  }
}
