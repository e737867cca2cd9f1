import Basics
import Synchronization

/// A connection's own candidates, held back while the description that they belong to is on its way.
///
/// Signaling puts them into that description with `collect`, or sends them after it with `release`, or both in turn.
/// An ICE restart holds them again.
package final class LocalCandidates: Sendable {
  private struct State {
    var held: [ICECandidate] = []
    /// Set once candidates may go as they come.
    var trickle: AsyncStream<ICECandidate>.Continuation?
    var finished = Promise<Void>()
  }

  private let state = Mutex(State())

  /// Takes the candidates so far, once gathering is over or a server has kept it waiting for `maxWait`.
  package func collect(maxWait: Duration = .seconds(1)) async throws -> (candidates: [ICECandidate], isComplete: Bool) {
    let finished = state.withLock { $0.finished }
    let isComplete = try await within(maxWait) { try await finished.value } != nil
    return state.withLock { state in
      defer { state.held = [] }
      return (state.held, isComplete)
    }
  }

  /// Those that are held, and then each as it comes. The stream ends with the gathering.
  package func release() -> AsyncStream<ICECandidate> {
    let (candidates, trickle) = AsyncStream.makeStream(of: ICECandidate.self)
    state.withLock { state in
      for candidate in state.held { trickle.yield(candidate) }
      state.held = []
      state.trickle?.finish()
      state.trickle = trickle
      if state.finished.result != nil { trickle.finish() }
    }
    return candidates
  }

  func add(_ candidate: ICECandidate) {
    state.withLock { state in
      if let trickle = state.trickle { trickle.yield(candidate) } else { state.held.append(candidate) }
    }
  }

  func finish() {
    state.withLock { state in
      state.finished.succeed(())
      state.trickle?.finish()
    }
  }

  func restart() {
    finish()
    state.withLock { $0 = State() }
  }
}
