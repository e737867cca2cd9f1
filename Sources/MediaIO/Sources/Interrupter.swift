import Basics
import CFFmpeg
import Glibc

/// Ends a source's or a sink's blocking calls: for good once stopped, or at a deadline.
final class Interrupter: Sendable {
  private struct State {
    var isStopped = false
    var deadline: Instant?
    var tasks: [Task<Void, Never>] = []
    var onStop: (@Sendable () -> Void)?
  }

  private let state = Monitor(State())

  var isStopped: Bool { state.read { $0.isStopped } }
  var shouldGiveUp: Bool { state.read { $0.isStopped || $0.deadline.map { .now > $0 } == true } }

  /// Runs `body` on a thread of its own. Cancelling the task stops its interrupter, and does not wait for it.
  static func runningThread(named name: String, _ body: @escaping @Sendable (Interrupter) throws -> Void) async throws {
    let interrupter = Interrupter()
    defer { interrupter.stop() }
    let outcome = Promise<Void>()
    try startThread(named: name) { outcome.settle(Result { try body(interrupter) }) }
    try await outcome.value
  }

  /// For FFmpeg, which must not keep it longer than this object lives.
  var callback: AVIOInterruptCB {
    AVIOInterruptCB(
      callback: { Unmanaged<Interrupter>.fromOpaque($0!).takeUnretainedValue().shouldGiveUp ? 1 : 0 },
      opaque: Unmanaged.passUnretained(self).toOpaque())
  }

  func stop() {
    let tasks = state.update { state in
      state.isStopped = true
      state.onStop?()
      return state.tasks
    }
    for task in tasks { task.cancel() }
  }

  /// Replaces the one action that stopping takes at once, even if the source's thread never runs again.
  func onStop(_ action: (@Sendable () -> Void)?) { state.update { $0.onStop = action } }

  /// Runs a source's async work, which stopping cancels.
  func run(_ work: @escaping @Sendable () async -> Void) -> Task<Void, Never> {
    let task = Task(operation: work)
    state.update { $0.tasks.append(task) }
    if isStopped { task.cancel() }
    return task
  }

  /// Stops, and returns once that work has ended.
  func close() async {
    stop()
    for task in state.read({ $0.tasks }) { await task.value }
  }

  /// Sets the deadline. Nil lifts it.
  func allow(_ time: Duration?) { state.updateQuietly { $0.deadline = time.map { .now + $0 } } }

  /// Returns false on giving up. An error or the end counts as the event, and the read or write then reports it.
  func wait(for event: Int32, on descriptor: Int32) -> Bool {
    var watched = pollfd(fd: descriptor, events: Int16(event), revents: 0)
    while !shouldGiveUp { if poll(&watched, 1, 100) > 0 { return true } }
    return false
  }

  /// Returns false if stopped meanwhile.
  func sleep(until time: Instant) -> Bool { state.wait(until: time) { $0.isStopped ? false : nil } ?? true }
}
