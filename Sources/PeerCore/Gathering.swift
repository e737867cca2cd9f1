import Basics
import Synchronization

/// A connection's own candidates, held back while the description that they belong to is on its way.
package final class Gathering: Sendable {
  private struct State {
    /// Nil once candidates may go as they come.
    var held: [ICECandidate]? = []
    var finished = Promise<Void>()
  }

  private let state = Mutex(State())

  package init() {}

  /// Takes each of the connection's events, and returns a candidate that may go now.
  package func pass(_ event: PeerConnection.Event) -> ICECandidate? {
    state.withLock { state in
      switch event {
      case .candidate(let candidate): return state.held?.append(candidate) == nil ? candidate : nil
      case .gatheringFinished: state.finished.succeed(())
      case .state(let connection) where connection.isFinal: state.finished.succeed(())
      default: break
      }
      return nil
    }
  }

  /// Takes the candidates so far, once gathering is over or a server has kept it waiting for a second.
  package func collect() async throws -> (candidates: [ICECandidate], isComplete: Bool) {
    let finished = state.withLock { $0.finished }
    let isComplete = try await within(.seconds(1)) { try await finished.value } != nil
    return state.withLock { state in
      defer { state.held = [] }
      return (state.held ?? [], isComplete)
    }
  }

  /// Returns what is held, and holds nothing more.
  package func release() -> [ICECandidate] { state.withLock { $0.held.take() ?? [] } }

  /// Holds again, ahead of an ICE restart.
  package func restart() { state.withLock { $0 = State() } }
}
