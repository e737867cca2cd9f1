import Basics
import CFFmpeg

/// Takes what a speaker plays out of what a microphone hears, with SpeexDSP. Both are treated as mono.
///
/// The filter learns the echo sample by sample, so the two streams are paired by counting, and their times only correct
/// a slip.
package final class EchoCanceller: Sendable, Equatable {
  private struct State {
    let filter = SpeexFilter()
    /// What the speaker was given lately.
    var played: [Int16] = []
    var playedEnd = Instant.zero
    /// Where in `played` the next block's partner starts.
    var cursor = 0
    /// How far the times put it from there, on average.
    var slip = 0
    var heard: [Int16] = []
  }

  /// 10 ms.
  fileprivate static let blockLength = 480
  /// 200 ms: the lead, and the longest echo that is removed.
  fileprivate static let tailLength = 9600
  /// What is heard is paired with what is played this much later, so that an error in the times cannot put the echo
  /// before its cause.
  private static let lead = Duration.milliseconds(20)
  private static let maxSlip = 720
  private static let slipSmoothing = 16
  /// How much waits for a speaker that is behind: 60 ms.
  private static let maxWaiting = 2880
  private static let maxPlayed = AudioFrame.sampleRate

  private let state = Monitor(State())

  package init() {}

  package static func == (left: EchoCanceller, right: EchoCanceller) -> Bool { left === right }

  /// The frame's capture time is when it leaves the speaker.
  package func notePlayed(_ frame: AudioFrame) {
    state.updateQuietly { state in
      state.played += frame.mono
      state.playedEnd = frame.captureTime + frame.duration
      guard state.played.count > 2 * Self.maxPlayed else { return }
      state.played.removeFirst(Self.maxPlayed)
      state.cursor -= Self.maxPlayed
    }
  }

  /// Returns whole blocks, so its length may differ from the frame's.
  package func removeEcho(from frame: AudioFrame) -> AudioFrame {
    state.updateQuietly { state in
      let waiting = Duration.ticks(Int64(state.heard.count), rate: AudioFrame.sampleRate)
      var cleaned = AudioFrame(samples: [], captureTime: frame.captureTime - waiting)
      state.heard += frame.mono
      Self.align(&state, to: cleaned.captureTime)
      while state.heard.count >= Self.blockLength {
        let partner = state.cursor..<state.cursor + Self.blockLength
        if partner.upperBound > state.played.count, state.heard.count <= Self.maxWaiting { break }
        let isKnown = partner.clamped(to: state.played.indices) == partner
        let played = isKnown ? Array(state.played[partner]) : [Int16](repeating: 0, count: Self.blockLength)
        for sample in state.filter.remove(played, from: Array(state.heard[..<Self.blockLength])) {
          cleaned.samples.append(sample)
          cleaned.samples.append(sample)
        }
        state.heard.removeFirst(Self.blockLength)
        state.cursor += Self.blockLength
      }
      return cleaned
    }
  }

  private static func align(_ state: inout State, to heardStart: Instant) {
    let ahead = (state.playedEnd - (heardStart + lead)).clamped(to: .seconds(-2) ... .seconds(2))
    let error = state.played.count - Int(ahead.ticks(rate: AudioFrame.sampleRate)) - state.cursor
    state.slip += (error - state.slip) / slipSmoothing
    guard abs(state.slip) > maxSlip || abs(error) > tailLength else { return }
    state.cursor += error
    state.slip = 0
  }
}

/// SpeexDSP's adaptive filter, and its suppressor of what the filter leaves.
private final class SpeexFilter {
  private let echo: OpaquePointer
  private let suppressor: OpaquePointer

  init() {
    var rate = Int32(AudioFrame.sampleRate)
    echo = speex_echo_state_init(Int32(EchoCanceller.blockLength), Int32(EchoCanceller.tailLength))
    speex_echo_ctl(echo, SPEEX_ECHO_SET_SAMPLING_RATE, &rate)
    suppressor = speex_preprocess_state_init(Int32(EchoCanceller.blockLength), rate)
    speex_preprocess_ctl(suppressor, SPEEX_PREPROCESS_SET_ECHO_STATE, UnsafeMutableRawPointer(echo))
    // Turning the denoiser off would turn the suppressor off too, so it is told to take 0 dB.
    var decibels: Int32 = 0
    speex_preprocess_ctl(suppressor, SPEEX_PREPROCESS_SET_NOISE_SUPPRESS, &decibels)
  }

  deinit {
    speex_preprocess_state_destroy(suppressor)
    speex_echo_state_destroy(echo)
  }

  func remove(_ played: [Int16], from heard: [Int16]) -> [Int16] {
    var cleaned = heard
    speex_echo_cancellation(echo, heard, played, &cleaned)
    speex_preprocess_run(suppressor, &cleaned)
    return cleaned
  }
}

extension AudioFrame {
  var mono: [Int16] { (0..<length).map { Int16((Int(samples[2 * $0]) + Int(samples[2 * $0 + 1])) / 2) } }
}
