import Basics

/// Writes bare audio, or video as YUV4MPEG2.
final class RawOutput: SinkOutput {
  private let pipe: PipeWriter
  private let resampler: Resampler
  private let frameRate: Double
  private var hasHeader = false

  init(to pipe: PipeWriter, audioFormat: AudioFormat, frameRate: Double) {
    self.pipe = pipe
    resampler = Resampler(from: .standard, to: audioFormat)
    self.frameRate = frameRate
  }

  /// Every picture has to be the size of the first.
  func write(_ frame: SinkFrame) throws(SinkError) {
    switch frame {
    case .audio(let audio):
      try write(resampler.convert(audio.samples[...]).map(\.littleEndian))
    case .picture(let picture):
      try write(Array(((hasHeader ? "" : header(for: picture.size)) + "FRAME\n").utf8))
      hasHeader = true
      try write(picture.pixels)
    case .encodedVideo: break
    }
  }

  func finish() {}

  private func header(for size: VideoSize) -> String {
    let rate = Int((frameRate * 1000).rounded())
    return "YUV4MPEG2 W\(size.width) H\(size.height) F\(rate):1000 Ip A1:1 C420mpeg2 XCOLORRANGE=LIMITED\n"
  }

  private func write(_ values: [some BitwiseCopyable]) throws(SinkError) {
    if !values.withUnsafeBytes(pipe.write), let failure = pipe.failure { throw failure }
  }
}
