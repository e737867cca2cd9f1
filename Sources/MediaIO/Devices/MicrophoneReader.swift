import Basics
import CFFmpeg
import Glibc

/// An open ALSA capture device.
final class AudioDevice {
  private static let setUp: Void = shim_silence_alsa()

  let handle: OpaquePointer

  init(_ device: String, shownAs name: String) throws(SourceError) {
    Self.setUp
    var handle: OpaquePointer?
    let status = snd_pcm_open(&handle, device, SND_PCM_STREAM_CAPTURE, SND_PCM_NONBLOCK)
    guard status >= 0, let handle else { throw .device(name, errno: -status) }
    self.handle = handle
  }

  deinit { snd_pcm_close(handle) }

  var capabilities: (rates: [Int], channels: ClosedRange<Int>)? {
    var parameters: OpaquePointer?
    guard snd_pcm_hw_params_malloc(&parameters) == 0 else { return nil }
    defer { snd_pcm_hw_params_free(parameters) }
    var (fewest, most): (UInt32, UInt32) = (0, 0)
    guard snd_pcm_hw_params_any(handle, parameters) >= 0, snd_pcm_hw_params_get_channels_min(parameters, &fewest) == 0,
      snd_pcm_hw_params_get_channels_max(parameters, &most) == 0, fewest <= most
    else { return nil }
    let rates = [8000, 16000, 22050, 32000, 44100, 48000, 96000].filter {
      snd_pcm_hw_params_test_rate(handle, parameters, UInt32($0), 0) == 0
    }
    return (rates, Int(fewest)...Int(most))
  }
}

/// Captures from an ALSA device.
final class MicrophoneReader: SourceReader {
  private static let bufferMicroseconds: UInt32 = 120_000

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
    // ALSA's plug layer converts whatever rate, format and channels the hardware has.
    device = try AudioDevice("plug:'\(wanted)'", shownAs: name)
    var status = snd_pcm_set_params(
      device.handle, SND_PCM_FORMAT_S16, SND_PCM_ACCESS_RW_INTERLEAVED, 2, UInt32(AudioFrame.sampleRate), 1,
      Self.bufferMicroseconds)
    if status >= 0 { status = snd_pcm_start(device.handle) }
    guard status >= 0 else { throw .device(name, errno: -status) }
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
