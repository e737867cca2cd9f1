import Synchronization

/// Calls that touch a file, and so hang for as long as its disk or mount does. No loop or actor may make one itself.
///
/// A call that has run for `maxWait` is stuck, and the daemon then shows its job as stuck.
package enum FileCalls {
  /// A call that has not returned.
  package struct Call: DescribedError, Sendable {
    package let path: String
    package let job: String?
    let start: Instant

    package var description: String {
      "\(path.quoted) has not answered for \(FileCalls.maxWait.spoken) or more. Check its disk or mount."
    }
  }

  private struct State {
    var running: [Int: Call] = [:]
    var lastID = 0
  }

  package static let maxWait = Duration.seconds(5)
  /// Each holds a thread.
  private static let maxStuckCalls = 256
  private static let state = Mutex(State())

  /// The oldest comes first.
  package static var stuck: [Call] {
    let now = Instant.now
    return state.withLock { $0.running.values.filter { now - $0.start >= maxWait } }.sorted { $0.start < $1.start }
  }

  /// Makes the call on this thread, which has to be one that may hang, such as a source's or a recorder's.
  package static func watch<Value, Failure>(_ path: String, _ call: () throws(Failure) -> Value) throws(Failure)
    -> Value
  {
    let entry = Call(path: path, job: Log.job, start: .now)
    let id = state.withLock { state in
      state.lastID += 1
      state.running[state.lastID] = entry
      return state.lastID
    }
    defer { state.withLock { $0.running[id] = nil } }
    return try call()
  }

  /// Makes the call on a thread of its own, and throws a `Call` if it gets stuck. Cancelling the task ends the wait.
  ///
  /// While one call is stuck, others for that path are refused at once, so that retries do not pile up threads.
  package static func run<Value: Sendable>(on path: String, _ call: @escaping @Sendable () throws -> Value) async throws
    -> Value
  {
    let stuck = stuck
    if let earlier = stuck.first(where: { $0.path == path || stuck.count >= maxStuckCalls }) { throw earlier }
    let value = try await within(maxWait) { try await onThread(named: "file") { try watch(path, call) } }
    guard let value else { throw Call(path: path, job: Log.job, start: .now - maxWait) }
    return value
  }
}
