import Basics

/// Lets work wait for other work that comes regularly, so that both are done in one wake-up. It is used only on its loop.
package final class AudioAlignedBatcher {
  /// A little over the length of a packet of sound.
  private static let maxInterval = Duration.milliseconds(24)
  /// With no beat to wait for, this still gathers what comes in one burst.
  private static let shortestWait = Duration.milliseconds(1)

  private var waiting: [() -> Void] = []
  private var lastStrike = Instant.zero
  private var timer: LoopTimer?

  init(on loop: MediaLoop) { timer = LoopTimer(on: loop) { self.release() } }

  package func wait(_ work: @escaping () -> Void) {
    if waiting.isEmpty { timer?.set(to: max(lastStrike + Self.maxInterval, .now + Self.shortestWait)) }
    waiting.append(work)
  }

  package func strike() {
    lastStrike = .now
    release()
  }

  private func release() {
    timer?.set(to: nil)
    let due = waiting
    waiting = []
    for work in due { work() }
  }
}
