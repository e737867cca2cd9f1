import Basics

/// Cuts sound into the 20 ms frames that Opus takes, on a timeline with no gaps or overlaps.
///
/// A sound card's clock drifts from the machine's. The framer follows the capture times by repeating or dropping one
/// sample in a thousand, which cannot be heard, and jumps only for a real break.
package struct AudioFramer {
  package static let frameLength = 960
  private static let maxDrift = Duration.milliseconds(100)
  private static let toleratedDrift = Duration.milliseconds(10)

  private var pending: [Int16] = []
  /// The capture time of the first pending sample.
  private var start: Instant?
  private var drift = Duration.zero

  package init() {}

  package mutating func add(_ sound: AudioFrame) -> [AudioFrame] {
    let expected = start.map { $0 + .ticks(Int64(pending.count / 2), rate: AudioFrame.sampleRate) } ?? sound.captureTime
    let error = sound.captureTime - expected
    guard error > .zero - Self.maxDrift else { return [] }
    if start == nil || error > Self.maxDrift {
      (pending, start, drift) = ([], sound.captureTime, .zero)
    } else {
      drift += (error - drift) / 16
    }

    pending += sound.samples.prefix(sound.length * 2)
    if drift.magnitude > Self.toleratedDrift, sound.length > 0 {
      for _ in 0..<max(1, sound.length / 1000) {
        if drift > .zero { pending += Array(pending.suffix(2)) } else { pending.removeLast(2) }
      }
    }

    let count = pending.count / (2 * Self.frameLength)
    let time = start ?? sound.captureTime
    let frames = (0..<count).map { index in
      AudioFrame(
        samples: Array(pending[(2 * Self.frameLength * index)...].prefix(2 * Self.frameLength)),
        captureTime: time + .milliseconds(20 * index))
    }
    pending.removeFirst(2 * Self.frameLength * count)
    start = time + .milliseconds(20 * count)
    return frames
  }

  package mutating func reset() { self = AudioFramer() }
}
