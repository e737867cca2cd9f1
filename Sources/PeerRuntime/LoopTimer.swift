import Basics

/// A timer that can be set again and again. It is used only on its loop, and has to be cancelled before it is let go.
package final class LoopTimer {
  private let loop: MediaLoop
  private var action: (() -> Void)?
  fileprivate var deadline = Instant.zero
  fileprivate var position: Int?

  package init(on loop: MediaLoop, action: @escaping () -> Void) {
    self.loop = loop
    self.action = action
  }

  /// Nil stops the timer until it is set again.
  package func set(to deadline: Instant?) {
    guard position == nil || deadline != self.deadline else { return }
    loop.timers.remove(self)
    guard let deadline, action != nil else { return }
    self.deadline = deadline
    loop.timers.insert(self)
  }

  package func cancel() {
    set(to: nil)
    action = nil
  }

  func fire() { action?() }
}

/// A binary heap in which each timer knows its place, so that moving one leaves nothing stale behind.
struct TimerHeap {
  private var timers: [LoopTimer] = []

  var nextDeadline: Instant? { timers.first?.deadline }

  mutating func takeDue(at now: Instant) -> [LoopTimer] {
    var due: [LoopTimer] = []
    while let first = timers.first, first.deadline <= now {
      remove(first)
      due.append(first)
    }
    return due
  }

  fileprivate mutating func insert(_ timer: LoopTimer) {
    timer.position = timers.count
    timers.append(timer)
    restoreOrder(from: timers.count - 1)
  }

  fileprivate mutating func remove(_ timer: LoopTimer) {
    guard let position = timer.position else { return }
    exchange(position, timers.count - 1)
    timers.removeLast().position = nil
    if position < timers.count { restoreOrder(from: position) }
  }

  private mutating func restoreOrder(from start: Int) {
    var index = start
    while index > 0, timers[index].deadline < timers[(index - 1) / 2].deadline {
      exchange(index, (index - 1) / 2)
      index = (index - 1) / 2
    }
    while true {
      var child = 2 * index + 1
      if child + 1 < timers.count, timers[child + 1].deadline < timers[child].deadline { child += 1 }
      guard child < timers.count, timers[child].deadline < timers[index].deadline else { return }
      exchange(index, child)
      index = child
    }
  }

  private mutating func exchange(_ first: Int, _ second: Int) {
    timers.swapAt(first, second)
    timers[first].position = first
    timers[second].position = second
  }
}
