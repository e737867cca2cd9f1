import Basics
import MediaIO

/// Audio that waits to be said. It comes in bursts of any length and format, and leaves in even blocks.
struct Speech {
  private struct Burst {
    let samples: [Int16]
    let format: AudioFormat
    let utterance: Call.Utterance
    var taken = 0

    var played: Duration { format.duration(ofSamples: taken) }
  }

  /// 23 minutes of mono at 24 kHz, or 5 minutes of stereo at 48 kHz.
  static let maxBytes = 64 << 20
  static let maxBursts = 65_536

  private var bursts = Queue<Burst>()
  private var current: Burst?
  private var bytes = 0
  /// It lasts from one burst to the next, so that a stream of them has no seams.
  private var resampler: (format: AudioFormat, converter: Resampler)?
  private var ready: [Int16] = []
  /// Since it was last silent.
  private var played = Duration.zero

  var isEmpty: Bool { current == nil && bursts.isEmpty }

  mutating func add(_ samples: [Int16], in format: AudioFormat) throws(LiveCallError) -> Call.Utterance {
    guard format.isUsable else { throw .badAudioFormat }
    guard samples.count.isMultiple(of: format.channels) else { throw .partialSample }
    let size = samples.count * MemoryLayout<Int16>.size
    guard bytes + size <= Self.maxBytes, bursts.count < Self.maxBursts else { throw .tooMuchSpeech }
    let utterance = Call.Utterance()
    bursts.append(Burst(samples: samples, format: format, utterance: utterance))
    bytes += size
    return utterance
  }

  /// The next `length` samples for each channel, filled up with silence.
  mutating func take(length: Int) -> [Int16] {
    let count = length * AudioFrame.channels
    while ready.count < count, convert(length: (count - ready.count) / AudioFrame.channels) {}
    if ready.count < count {
      ready += resampler.take()?.converter.drain() ?? []
      ready += repeatElement(0, count: max(0, count - ready.count))
      played = .zero
    }
    defer { ready.removeFirst(count) }
    return Array(ready[..<count])
  }

  /// Drops all that waits. Returns how much has been said since it was last silent.
  mutating func interrupt(with error: (any Error)? = nil) -> Duration {
    let total = played + (current?.played ?? .zero)
    while let burst = current.take() ?? bursts.popFirst() {
      burst.utterance.ending.settle(error.map(Result.failure) ?? .success(burst.played))
    }
    self = Speech()
    return total
  }

  /// Adds about `length` samples to `ready`. Returns false if nothing waits.
  private mutating func convert(length: Int) -> Bool {
    guard var burst = current.take() ?? bursts.popFirst() else { return false }
    let format = burst.format
    if resampler?.format != format {
      ready += resampler?.converter.drain() ?? []
      resampler = (format, Resampler(from: format, to: .standard))
    }
    let part = burst.samples[burst.taken...].prefix(
      max(1, length * format.rate / AudioFrame.sampleRate) * format.channels)
    ready += resampler?.converter.convert(part) ?? []
    burst.taken = part.endIndex
    if burst.taken < burst.samples.count {
      current = burst
    } else {
      bytes -= burst.samples.count * MemoryLayout<Int16>.size
      played += burst.played
      burst.utterance.ending.succeed(burst.played)
    }
    return true
  }
}
