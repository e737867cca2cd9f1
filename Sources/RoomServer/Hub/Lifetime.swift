import PeerRuntime

/// How long a participant, a feed, a viewer or a connection lasts. Whoever holds it may end it, and all others are told.
///
/// Things that share one end together, whichever side ends them.
@ControlActor
package final class Lifetime {
  package private(set) var hasEnded = false
  private var handlers: [() -> Void] = []

  package nonisolated init() {}

  /// Handlers run once, in the order in which they were added. One that is added after the end runs at once.
  package func onEnd(_ handler: @escaping () -> Void) {
    if hasEnded { handler() } else { handlers.append(handler) }
  }

  package func end() {
    hasEnded = true
    let due = handlers
    handlers = []
    for handler in due { handler() }
  }

  /// For setting up what the lifetime stands for.
  package func endingOnError<Result>(_ body: @ControlActor () async throws -> Result) async rethrows -> Result {
    do {
      return try await body()
    } catch {
      end()
      throw error
    }
  }
}
