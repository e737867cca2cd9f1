import Basics
import CFFmpeg
import Glibc

/// Captures from an ALSA device.
final class MicrophoneReader: SourceReader {
  private static let buffer = Duration.milliseconds(120)

  let summary = SourceSummary(
    tracks: [
      SourceSummary.Track(
        kind: .audio, codec: "pcm", details: "48000 Hz, 2 channels",
        fitness: CopyFitness(unfitBecause: "it is not compressed"))
    ], isLive: true)
  private let name: String
  private let device: AudioDevice
  private let interrupter: Interrupter
  private var sampleCount: Int64 = 0

  init(device wanted: String, interrupter: Interrupter) throws(SourceError) {
    name = "alsa:" + wanted
    self.interrupter = interrupter
    device = try AudioDevice(converting: wanted, for: SND_PCM_STREAM_CAPTURE, buffering: Self.buffer)
    try device.check(snd_pcm_start(device.handle))
  }

  func next(_: DecodingDemand) throws(SourceError) -> SourceFrame? {
    interrupter.allow(.seconds(3))
    var frame = AudioFrame.silence(length: 4800, captureTime: .zero + .ticks(sampleCount, rate: AudioFrame.sampleRate))
    while !interrupter.shouldGiveUp {
      snd_pcm_wait(device.handle, 200)
      let count = snd_pcm_readi(device.handle, &frame.samples, snd_pcm_uframes_t(frame.length))
      if count > 0 {
        frame.samples.removeLast(2 * (frame.length - count))
        sampleCount += Int64(count)
        return .audio(frame)
      }
      guard count != 0, count != -Int(EAGAIN) else { continue }
      // After an overrun the count of samples is behind, which the player's clock puts right.
      guard snd_pcm_recover(device.handle, Int32(clamping: count), 1) >= 0, snd_pcm_start(device.handle) >= 0 else {
        throw .device(name, errno: Int32(clamping: -count))
      }
    }
    throw .stalled(name: name)
  }
}
