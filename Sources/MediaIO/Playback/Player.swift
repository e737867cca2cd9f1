import Basics

/// Plays a programme into an outlet in real time, on a thread of its own.
package final class Player: Sendable {
  package struct Status: Sendable {
    /// Within the source that is playing.
    package var position = Duration.zero
    package var length: Duration?
  }

  /// Settles when the programme ends, fails or is stopped.
  package let finished = Promise<Void>()

  let interrupter = Interrupter()
  let state = Monitor(Status())

  /// `kinds` are those that the connection sends. Where a source lacks one, silence or black stands in.
  package init(
    _ programme: Programme, into outlet: any MediaOutlet, kinds: Set<MediaKind>, loops: Bool, limit: Duration?
  ) {
    startThread(named: "source") { [self] in
      var playback = StoredPlayback(player: self, outlet: outlet, kinds: kinds, limit: limit)
      finished.settle(Result { try playback.play(programme, loops: loops) })
    }
  }

  package var status: Status { state.read { $0 } }

  package func stop() { interrupter.stop() }
}
