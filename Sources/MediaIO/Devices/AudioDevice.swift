import Basics
import CFFmpeg

/// An open ALSA device. No call on it blocks.
final class AudioDevice {
  private static let setUp: Void = shim_silence_alsa()

  let handle: OpaquePointer
  private let name: String

  init(_ device: String, shownAs name: String, for stream: snd_pcm_stream_t = SND_PCM_STREAM_CAPTURE)
    throws(SourceError)
  {
    Self.setUp
    var handle: OpaquePointer?
    let status = snd_pcm_open(&handle, device, stream, SND_PCM_NONBLOCK)
    guard status >= 0, let handle else { throw .device(name, errno: -status) }
    self.handle = handle
    self.name = name
  }

  /// Opens it for the format of an `AudioFrame`. ALSA's plug layer converts to whatever the hardware has.
  convenience init(converting device: String, for stream: snd_pcm_stream_t, buffering buffer: Duration)
    throws(SourceError)
  {
    try self.init("plug:'\(device)'", shownAs: "alsa:" + device, for: stream)
    try check(
      snd_pcm_set_params(
        handle, SND_PCM_FORMAT_S16, SND_PCM_ACCESS_RW_INTERLEAVED, UInt32(AudioFrame.channels),
        UInt32(AudioFrame.sampleRate), 1, UInt32(buffer.ticks(rate: 1_000_000))))
  }

  deinit { snd_pcm_close(handle) }

  func check(_ status: Int32) throws(SourceError) {
    if status < 0 { throw .device(name, errno: -status) }
  }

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
