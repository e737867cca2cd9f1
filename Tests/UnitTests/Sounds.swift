import Basics
import Foundation

/// Something like a voice, in mono at 48 kHz: harmonics of a pitch that wavers, in syllables, with some breath.
func voice(seconds: Int, pitch: Double, seed: UInt64 = 1) -> [Int16] {
  var random = SeededRandom(seed: seed)
  var phase = 0.0
  return (0..<seconds * AudioFrame.sampleRate).map { index in
    let time = Double(index) / Double(AudioFrame.sampleRate)
    phase += 2 * .pi * pitch * (1 + 0.2 * sin(time * pitch / 40)) / Double(AudioFrame.sampleRate)
    let harmonics = sin(phase) + sin(2 * phase) / 2 + sin(3 * phase) / 3 + sin(5 * phase) / 4
    let breath = Double(random.next() % 1000) / 4000 - 0.125
    return Int16(5000 * abs(sin(time * pitch / 14)) * (harmonics + breath))
  }
}

func stereo(_ mono: some Sequence<Int16>, at time: Instant = .zero) -> AudioFrame {
  AudioFrame(samples: mono.flatMap { [$0, $0] }, captureTime: time)
}

func decibels(_ samples: some Collection<Int16>) -> Double {
  10 * log10(1e-3 + samples.reduce(0) { $0 + Double($1) * Double($1) } / Double(samples.count))
}
