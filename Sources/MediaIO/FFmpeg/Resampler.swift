import Basics
import CFFmpeg

/// Changes the rate and the channels of 16-bit audio. One thread at a time uses it.
package final class Resampler {
  private let input: AudioFormat
  private let output: AudioFormat
  /// Nil if the formats are the same.
  private var context: OpaquePointer?

  /// Both formats have to be usable.
  package init(from input: AudioFormat, to output: AudioFormat) {
    self.input = input
    self.output = output
    guard input != output else { return }
    var from = AVChannelLayout()
    var to = AVChannelLayout()
    av_channel_layout_default(&from, Int32(input.channels))
    av_channel_layout_default(&to, Int32(output.channels))
    swr_alloc_set_opts2(
      &context, &to, AV_SAMPLE_FMT_S16, Int32(output.rate), &from, AV_SAMPLE_FMT_S16, Int32(input.rate), 0, nil)
    // Left to itself, libswresample makes mono 3 dB quieter in each of two channels.
    if input.channels < output.channels { swr_set_matrix(context, [1, 1], 1) }
    precondition(swr_init(context) >= 0, "libswresample takes every usable format")
  }

  deinit { swr_free(&context) }

  /// How much the filter holds back.
  package var delay: Duration {
    context.map { .ticks(swr_get_delay($0, Int64(output.rate)), rate: output.rate) } ?? .zero
  }

  package func convert(_ samples: ArraySlice<Int16>) -> [Int16] {
    guard context != nil else { return Array(samples) }
    return samples.withUnsafeBytes { bytes in
      var start = bytes.baseAddress?.assumingMemoryBound(to: UInt8.self)
      return convert(&start, length: Int32(samples.count / input.channels))
    }
  }

  /// What the filter was holding back. The next input starts afresh.
  package func drain() -> [Int16] {
    guard context != nil else { return [] }
    defer { swr_init(context) }
    return convert(nil, length: 0)
  }

  private func convert(_ planes: UnsafeMutablePointer<UnsafePointer<UInt8>?>?, length: Int32) -> [Int16] {
    let room = max(1, swr_get_out_samples(context, length))
    return [Int16](unsafeUninitializedCapacity: Int(room) * output.channels) { buffer, count in
      var start = UnsafeMutableRawPointer(buffer.baseAddress)?.assumingMemoryBound(to: UInt8.self)
      count = output.channels * max(0, Int(swr_convert(context, &start, room, planes, length)))
    }
  }
}
