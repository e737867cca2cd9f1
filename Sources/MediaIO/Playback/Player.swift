import Basics

public enum SourceState: Sendable, Equatable {
  case playing
  case paused
  /// The source is absent or silent, and is being retried.
  case noSignal(SourceError)
}

/// Plays a programme into an outlet in real time, on threads of its own.
package final class Player: Sendable {
  package struct Status: Sendable {
    /// Within the source that is playing.
    package var position = Duration.zero
    package var length: Duration?
    package var isPaused = false
    /// By feed.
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

  /// What one feed's playback works with.
  struct Stage: Sendable {
    let index: Int
    let feed: Programme.Feed
    let outlet: any MediaOutlet
    /// What this feed has to supply. Where a source lacks one, silence or a filler stands in.
    let kinds: Set<MediaKind>
    let loops: Bool
    let limit: Duration?
    let pace: Pace
    let status: Monitor<Status>
  }

  /// Settles when the programme ends, fails or is stopped.
  package let finished = Promise<Void>()

  private let programme: Programme
  private let shared: Monitor<Status>

  /// `kinds` are those that the connection sends.
  package init(
    _ programme: Programme, into outlet: any MediaOutlet, kinds: Set<MediaKind>, loops: Bool, limit: Duration?,
    pace: Pace = .realTime
  ) {
    (self.programme, shared) = (programme, Monitor(Status()))
    for (index, feed) in programme.feeds.enumerated() {
      let stage = Stage(
        index: index, feed: feed, outlet: outlet, kinds: kinds.intersection(feed.options.kinds),
        loops: loops && programme.canLoop,
        limit: limit, pace: pace, status: shared)
      do {
        try startThread(named: "source") { self.play(stage) }
      } catch {
        finished.fail(error)
        stop()
      }
    }
  }

  private func play(_ stage: Stage) {
    let outcome = Result {
      if stage.feed.isLive { return try LivePlayback(stage).play() }
      var playback = StoredPlayback(stage)
      try playback.play()
    }
    if stage.index > 0, case .success = outcome { return }
    finished.settle(outcome)
    stop()
  }

  package var status: Status { shared.read { $0 } }

  /// A file keeps its place. A live source goes on, and what it delivers meanwhile is dropped.
  package func setPaused(_ isPaused: Bool) { shared.update { $0.isPaused = isPaused } }

  package func stop() {
    programme.stop()
    shared.update { _ in }  // Wakes a playback that is paused.
  }
}
