import Basics

/// Holds video back until the next audio packet, so that a loop sends both in one wake-up. It is used only on its loop.
package final class AudioAlignedBatcher {
  /// A little over the length of an audio packet.
  private static let maxInterval = Duration.milliseconds(24)
  /// With no audio to wait for, this still gathers what comes in one burst.
  private static let minWait = Duration.milliseconds(1)

  private let loop: MediaLoop
  private var waiting: [() -> Void] = []
  private var lastFlush = Instant.zero
  private var timer: LoopTimer?

  init(on loop: MediaLoop) {
    self.loop = loop
    timer = LoopTimer(on: loop) { self.runWaiting() }
  }

  package func add(_ work: @escaping () -> Void) {
    if waiting.isEmpty { timer?.set(to: max(lastFlush + Self.maxInterval, loop.now + Self.minWait)) }
    waiting.append(work)
  }

  /// Call it when audio has just been sent.
  package func flush() {
    lastFlush = loop.now
    runWaiting()
  }

  private func runWaiting() {
    timer?.set(to: nil)
    let due = waiting
    waiting = []
    for work in due { work() }
  }
}
