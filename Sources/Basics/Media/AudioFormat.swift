/// How 16-bit audio is laid out. With two channels, their samples take turns.
public struct AudioFormat: Sendable, Hashable {
  /// That of an `AudioFrame`.
  public static let standard = AudioFormat(rate: AudioFrame.sampleRate, channels: AudioFrame.channels)

  /// In hertz, from 8000 to 192000.
  public var rate: Int
  /// 1 or 2.
  public var channels: Int

  /// `rate` is in hertz.
  public init(rate: Int, channels: Int = 1) {
    self.rate = rate
    self.channels = channels
  }

  package var isUsable: Bool { (8000...192_000).contains(rate) && (1...2).contains(channels) }

  /// `count` is of all channels' samples.
  package func duration(ofSamples count: Int) -> Duration { .ticks(Int64(count / channels), rate: rate) }
}
