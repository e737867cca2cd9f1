import Synchronization

/// A result that any thread settles once, and any number of tasks await. Waiting honours cancellation.
package final class Promise<Value: Sendable>: Sendable {
  private struct State {
    var result: Result<Value, any Error>?
    var waiters: [Int: CheckedContinuation<Value, any Error>] = [:]
    var nextWaiter = 0
  }

  private let state = Mutex(State())

  package init() {}

  package var result: Result<Value, any Error>? { state.withLock { $0.result } }

  /// The first result stands; later ones are ignored.
  package func settle(_ result: Result<Value, any Error>) {
    let waiters = state.withLock { state in
      state.result = state.result ?? result
      defer { state.waiters = [:] }
      return state.waiters.values
    }
    for waiter in waiters { waiter.resume(with: result) }
  }

  package func succeed(_ value: Value) { settle(.success(value)) }
  package func fail(_ error: any Error) { settle(.failure(error)) }

  package var value: Value {
    get async throws {
      let id = state.withLock { state in
        state.nextWaiter += 1
        return state.nextWaiter
      }
      return try await withTaskCancellationHandler {
        try await withCheckedThrowingContinuation { waiter in
          let known = state.withLock { state -> Result<Value, any Error>? in
            if let result = state.result { return result }
            if Task.isCancelled { return .failure(CancellationError()) }
            state.waiters[id] = waiter
            return nil
          }
          if let known { waiter.resume(with: known) }
        }
      } onCancel: {
        state.withLock { $0.waiters.removeValue(forKey: id) }?.resume(throwing: CancellationError())
      }
    }
  }
}

/// Runs the operations together, takes the first outcome, and cancels the rest.
package func race<Value: Sendable>(_ operations: [@Sendable () async throws -> Value]) async throws -> Value {
  try await withThrowingTaskGroup(of: Value.self) { group in
    for operation in operations { group.addTask(operation: operation) }
    defer { group.cancelAll() }
    guard let first = try await group.next() else { throw CancellationError() }
    return first
  }
}

/// The operation's result, or nil if it takes longer than `limit`.
package func within<Value: Sendable>(
  _ limit: Duration, _ operation: @escaping @Sendable () async throws -> Value
) async throws -> Value? {
  try await race([
    { try await operation() },
    {
      try await sleepInSteps(for: limit)
      return nil
    },
  ])
}

/// For a long sleep that is likely to be cancelled. Nil sleeps until then.
///
/// A cancelled `Task.sleep` keeps its memory until the time at which it would have woken.
package func sleepInSteps(for duration: Duration?) async throws {
  guard let duration else { return try await Promise<Void>().value }
  let maxStep = Duration.seconds(5)
  let end = ContinuousClock.now + duration
  repeat {
    try await Task.sleep(until: min(end, .now + maxStep))
  } while ContinuousClock.now < end
}

/// Runs clean-up to its end, even in a task that was cancelled.
package func uncancelled(_ cleanUp: @escaping @Sendable () async -> Void) async {
  await Task(operation: cleanUp).value
}

/// Like `defer`, for clean-up that is async.
package nonisolated(nonsending) func withCleanUp<Result>(
  _ cleanUp: @escaping @Sendable () async -> Void, _ body: nonisolated(nonsending) () async throws -> Result
) async rethrows -> Result {
  do {
    let result = try await body()
    await uncancelled(cleanUp)
    return result
  } catch {
    await uncancelled(cleanUp)
    throw error
  }
}

extension Result where Failure == any Error {
  package init(awaiting body: nonisolated(nonsending) () async throws -> Success) async {
    do { self = .success(try await body()) } catch { self = .failure(error) }
  }
}

extension Promise {
  private func awaitFailure<Other>() async throws -> Other {
    _ = try await value
    throw CancellationError()
  }

  /// The value, or the error of whichever of `failures` comes first.
  package func value(unless failures: [Promise<Never>]) async throws -> Value {
    let watchers = failures.map { failure -> @Sendable () async throws -> Value in { try await failure.awaitFailure() }
    }
    return try await race([{ try await self.value }] + watchers)
  }
}
