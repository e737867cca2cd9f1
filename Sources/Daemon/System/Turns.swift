import Basics
import PeerRuntime

/// Runs pieces of async work one at a time. An actor alone would interleave them at each `await`.
@ControlActor
final class Turns {
  private var current: Promise<Void>?

  /// Cancelling the task ends the wait for a turn.
  func take<Value>(_ work: @ControlActor () async throws -> Value) async throws -> Value {
    while let current { try await current.value }
    let turn = Promise<Void>()
    current = turn
    defer {
      current = nil
      turn.succeed(())
    }
    return try await work()
  }
}
