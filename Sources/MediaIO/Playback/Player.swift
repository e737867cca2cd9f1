import Basics

/// Whether a source gives media.
public enum SourceState: Sendable, Equatable {
  case playing
  case paused
  /// The source is absent or silent, and is being retried.
  case noSignal(SourceError)
}

/// Plays open sources into an outlet in real time, on threads of its own.
package final class Player: Sendable {
  package struct Status: Sendable {
    /// Within the source that is playing.
    package var position = Duration.zero
    package var length: Duration?
    package var isPaused = false
    /// When a live pipe was last told to skip the audio that waits in it.
    var lastCut: Instant?
    /// By list of sources.
    var absences: [Int: SourceError] = [:]

    package var state: SourceState {
      isPaused ? .paused : absences.min { $0.key < $1.key }.map { .noSignal($0.value) } ?? .playing
    }
  }

  package enum Pace: Sendable {
    case realTime
    /// With the same capture times, but no waiting.
    case simulated
  }

  /// What it takes to play one list of sources.
  struct Context: Sendable {
    let index: Int
    let list: SourceList
    let outlet: any MediaOutlet
    /// What this list has to supply. Where a source lacks one, silence or a filler stands in.
    let kinds: Set<MediaKind>
    let loops: Bool
    let limit: Duration?
    let pace: Pace
    let status: Monitor<Status>
  }

  /// Settles when the sources end, fail or are stopped.
  package let finished = Promise<Void>()

  private let sources: OpenSources
  private let shared = Monitor(Status())

  /// `kinds` are those that the connection sends.
  package init(
    _ sources: OpenSources, into outlet: any MediaOutlet, kinds: Set<MediaKind>, loops: Bool, limit: Duration?,
    pace: Pace = .realTime
  ) {
    self.sources = sources
    for (index, list) in sources.lists.enumerated() {
      let context = Context(
        index: index, list: list, outlet: outlet, kinds: kinds.intersection(list.options.kinds),
        loops: loops && sources.canLoop, limit: limit, pace: pace, status: shared)
      do {
        try startThread(named: "source") { self.play(context) }
      } catch {
        finished.fail(error)
        stop()
      }
    }
  }

  private func play(_ context: Context) {
    let outcome = Result {
      if context.list.isLive { return try LivePlayer(context).play() }
      var player = StoredPlayer(context)
      try player.play()
    }
    if context.index > 0, case .success = outcome { return }
    finished.settle(outcome)
    stop()
  }

  package var status: Status { shared.read { $0 } }

  /// A file keeps its place. A live source goes on, and what it delivers meanwhile is dropped.
  package func setPaused(_ isPaused: Bool) { shared.update { $0.isPaused = isPaused } }

  /// Skips the audio that waits in a live pipe.
  package func interrupt() { shared.updateQuietly { $0.lastCut = .now } }

  package func stop() {
    sources.stop()
    shared.update { _ in }  // Wakes a player that is paused.
  }
}
