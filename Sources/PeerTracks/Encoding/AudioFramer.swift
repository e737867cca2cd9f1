import Basics

/// Cuts audio into the 20 ms frames that encoders take, on a timeline with no gaps or overlaps.
///
/// A sound card's clock drifts from the machine's. The framer follows the capture times by repeating or dropping one
/// sample in a thousand, which cannot be heard, and jumps only for a real break.
package struct AudioFramer {
  /// In samples for each channel.
  package static let frameLength = 960
  static let frameDuration = Duration.milliseconds(20)
  private static let maxDrift = Duration.milliseconds(100)
  private static let toleratedDrift = Duration.milliseconds(10)
  /// Drift is averaged over about this many inputs, so that jitter in their times does not count.
  private static let driftSmoothing = 16
  private static let samplesPerCorrection = 1000

  private var pending: [Int16] = []
  /// The capture time of the first pending sample.
  private var start: Instant?
  private var drift = Duration.zero

  package init() {}

  package mutating func add(_ audio: AudioFrame) -> [AudioFrame] {
    let pendingTime = Duration.ticks(Int64(pending.count / AudioFrame.channels), rate: AudioFrame.sampleRate)
    let error = start.map { audio.captureTime - ($0 + pendingTime) } ?? .zero
    guard error > .zero - Self.maxDrift else { return [] }
    if error > Self.maxDrift { reset() } else { drift += (error - drift) / Self.driftSmoothing }
    pending += audio.samples.prefix(audio.length * AudioFrame.channels)
    if drift.magnitude > Self.toleratedDrift, audio.length > 0 {
      correctDrift(samples: max(1, audio.length / Self.samplesPerCorrection))
    }
    return takeFrames(from: start ?? audio.captureTime)
  }

  package mutating func reset() { self = AudioFramer() }

  private mutating func correctDrift(samples: Int) {
    for _ in 0..<samples {
      if drift > .zero {
        pending += Array(pending.suffix(AudioFrame.channels))
      } else {
        pending.removeLast(AudioFrame.channels)
      }
    }
  }

  private mutating func takeFrames(from time: Instant) -> [AudioFrame] {
    let size = Self.frameLength * AudioFrame.channels
    let count = pending.count / size
    let frames = (0..<count).map { index in
      AudioFrame(
        samples: Array(pending[(size * index)...].prefix(size)), captureTime: time + Self.frameDuration * index)
    }
    pending.removeFirst(size * count)
    start = time + Self.frameDuration * count
    return frames
  }
}
