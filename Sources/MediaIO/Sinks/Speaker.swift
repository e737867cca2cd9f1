import Basics
import CFFmpeg
import Glibc

/// Plays through an ALSA device, at the pace of the device's own clock.
package final class Speaker: Sendable {
  /// Yields `length` samples for each channel.
  package typealias Pull = @Sendable (_ length: Int, _ now: Instant) -> AudioFrame

  private static let buffer = Duration.milliseconds(60)
  /// 10 ms.
  private static let blockLength = 480
  private static let maxStall = Duration.seconds(3)

  private let device: String
  private let echoCanceller: EchoCanceller?
  private let underrunCount = Monitor(0)

  /// With an echo canceller it plays in mono, which is all that the canceller can follow.
  package init(device: String, echoCanceller: EchoCanceller? = nil) {
    self.device = device
    self.echoCanceller = echoCanceller
  }

  /// How often the device ran dry, since this machine was too busy to feed it.
  package var underruns: Int { underrunCount.read { $0 } }

  /// Returns only by throwing: when the device fails, or the task is cancelled.
  package func play(whenOpen: @escaping @Sendable () -> Void, _ pull: @escaping Pull) async throws {
    try await Interrupter.runningThread(named: "speaker") { [self] interrupter in
      let output = try AudioDevice(converting: device, for: SND_PCM_STREAM_PLAYBACK, buffering: Self.buffer)
      whenOpen()
      try play(on: output, interrupter: interrupter, pull)
    }
  }

  private func play(on output: AudioDevice, interrupter: Interrupter, _ pull: Pull) throws(SourceError) {
    var due = Instant.now
    while !interrupter.isStopped {
      var frame = pull(Self.blockLength, .now)
      if echoCanceller != nil { frame.samples = frame.mono.flatMap { [$0, $0] } }
      try write(frame, to: output, interrupter: interrupter)
      var length: snd_pcm_sframes_t = 0
      snd_pcm_delay(output.handle, &length)
      let queued = Duration.ticks(Int64(length), rate: AudioFrame.sampleRate)
      frame.captureTime = length > 0 ? .now + queued - frame.duration : due
      echoCanceller?.notePlayed(frame)
      // A device that holds nothing, such as a file, has no clock, and would take audio as fast as it is made.
      due = length > 0 ? .now : max(due + frame.duration, .now - Self.buffer)
      if length <= 0 { _ = interrupter.sleep(until: due) }
    }
  }

  private func write(_ frame: AudioFrame, to output: AudioDevice, interrupter: Interrupter) throws(SourceError) {
    interrupter.allow(Self.maxStall)
    var rest = frame.samples[...]
    while !rest.isEmpty {
      guard !interrupter.shouldGiveUp else { throw .device("alsa:" + device, errno: ETIMEDOUT) }
      let written = rest.withUnsafeBytes {
        snd_pcm_writei(output.handle, $0.baseAddress, snd_pcm_uframes_t(rest.count / AudioFrame.channels))
      }
      if written > 0 {
        rest = rest.dropFirst(written * AudioFrame.channels)
      } else if written == 0 || written == -Int(EAGAIN) {
        snd_pcm_wait(output.handle, 100)
      } else {
        try output.check(snd_pcm_recover(output.handle, Int32(clamping: written), 1))
        noteUnderrun()
      }
    }
  }

  private func noteUnderrun() {
    underrunCount.updateQuietly { $0 += 1 }
    guard underruns == 1 else { return }
    Log.warning("The speaker \(device.quoted) ran dry for a moment. If that recurs, give this machine less to do.")
  }
}
