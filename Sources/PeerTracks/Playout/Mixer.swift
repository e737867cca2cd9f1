import Basics

/// Adds voices up. A sum that would clip is turned down as a whole, and slowly comes back.
package struct Mixer: Sendable {
  /// 1 dB under full scale, since a lossy encoder overshoots.
  private static let ceiling: Float = 29_200
  /// For each sample: from half to full strength in a second.
  private static let recovery = 0.5 / Float(AudioFrame.sampleRate * AudioFrame.channels)

  private var gain: Float = 1

  package init() {}

  /// Each voice has `length` samples for each channel.
  package mutating func mix(_ voices: [AudioFrame], length: Int, captureTime: Instant) -> AudioFrame {
    guard let first = voices.first else { return .silence(length: length, captureTime: captureTime) }
    guard voices.count > 1 || gain < 1 else { return AudioFrame(samples: first.samples, captureTime: captureTime) }
    var sum = first.samples.map(Float.init)
    for voice in voices.dropFirst() {
      for index in sum.indices { sum[index] += Float(voice.samples[index]) }
    }
    let peak = sum.reduce(1) { max($0, abs($1)) }
    let wanted = min(1, Self.ceiling / peak, gain + Self.recovery * Float(sum.count))
    // The gain has to be down by the first sample that would be too loud.
    let rampLength = sum.firstIndex { [gain] in abs($0) * gain > Self.ceiling } ?? sum.count
    let samples = sum.indices.map { index in
      let progress = index < rampLength ? Float(index) / Float(rampLength) : 1
      return Int16(clamping: Int(sum[index] * (gain + (wanted - gain) * progress)))
    }
    gain = wanted
    return AudioFrame(samples: samples, captureTime: captureTime)
  }
}
