/// Writes lines in order on a thread of its own, so that a reader who has stopped holds up nobody else.
///
/// Lines that find the queue full, or cannot be written, are counted. The count is reported once writing works again.
package final class WriteQueue: Sendable {
  /// Returns whether the line was written.
  package typealias Write = @Sendable () -> Bool

  private struct State {
    var waiting = Queue<(size: Int, write: Write)>()
    var bytes = 0
    var isWriting = false
    var dropped = 0
    var reported = 0
  }

  /// Roughly what a line takes in memory besides its text.
  private static let overhead = 128

  private let state = Monitor(State())
  private let report: @Sendable (_ dropped: Int) -> Bool
  private let hasThread: Bool

  /// `report` runs on the queue's thread, and returns whether it could tell anyone.
  package init(name: String, report: @escaping @Sendable (_ dropped: Int) -> Bool) {
    self.report = report
    let started: Void? = try? startThread(named: name, leavingSpare: 0, stackSize: smallStackSize) { [state] in
      while true { Self.writeNext(of: state, report: report) }
    }
    hasThread = started != nil
  }

  package var droppedCount: Int { state.read { $0.dropped } }

  /// Drops the line if `maxBacklog` bytes are already waiting.
  package func add(size: Int, maxBacklog: Int, _ write: @escaping Write) {
    let isQueued = state.update { state in
      guard state.bytes < maxBacklog else {
        state.dropped += 1
        return false
      }
      state.waiting.append((size + Self.overhead, write))
      state.bytes += size + Self.overhead
      return true
    }
    // With no thread to be had, the caller writes. Otherwise the error about the task limit would be lost.
    if isQueued && !hasThread { Self.writeNext(of: state, report: report) }
  }

  /// Blocks until everything is written. False if the deadline came first.
  @discardableResult
  package func flush(until deadline: Instant) -> Bool {
    state.wait(until: deadline) { $0.waiting.isEmpty && !$0.isWriting ? true : nil } ?? false
  }

  private static func writeNext(of state: Monitor<State>, report: (Int) -> Bool) {
    let line = state.wait { state in
      state.isWriting = !state.waiting.isEmpty
      return state.waiting.popFirst()
    }
    guard let line else { return }
    let isWritten = line.write()
    let unreported = state.updateQuietly { state in
      state.bytes -= line.size
      if !isWritten { state.dropped += 1 }
      return state.waiting.isEmpty ? state.dropped - state.reported : 0
    }
    let isReported = unreported > 0 && report(unreported)
    state.update { state in
      if isReported { state.reported += unreported }
      state.isWriting = false
    }
  }
}
