import Basics
import PeerTracks
import RoomSignaling
import Synchronization

/// Everyone's audio, played out side by side. One thread pulls it, at the pace at which it is heard.
final class Voices: Sendable {
  struct Voice {
    let id: Int
    let origin: PublishedStream
    let frame: AudioFrame
  }

  private struct Entry {
    let stream: LiveStreams.Stream
    let playout: Playout
  }

  private struct State {
    var entries: [Entry] = []
    var delays: [Int: Duration] = [:]
    /// Of those who have gone.
    var past = PlayoutStatistics()
  }

  private static let maxTail = Duration.seconds(2)

  private let margin: Duration
  private let state = Mutex(State())
  private let mixer = Mutex(Mixer())

  /// Audio waits for `margin` longer than the network needs.
  init(margin: Duration = .zero) { self.margin = margin }

  var statistics: PlayoutStatistics {
    state.withLock { state in state.entries.reduce(into: state.past) { $0.add($1.playout.statistics) } }
  }

  /// How long after its capture a stream's audio is pulled. Nil for one that has brought none.
  func delay(of stream: LiveStreams.Stream) -> Duration? { state.withLock { $0.delays[stream.id] } }

  /// A watcher for `LiveStreams`. What a stream has brought is played to its end, though the stream is gone.
  @Sendable func add(_ stream: LiveStreams.Stream) -> Subscription? {
    guard let track = stream.tracks.first(of: .audio) else { return nil }
    let playout = Playout(of: track, margin: margin)
    let subscription = track.add(playout)
    state.withLock { $0.entries.append(Entry(stream: stream, playout: playout)) }
    return Subscription {
      subscription.cancel()
      playout.finish()
      // If nobody pulls, as while a speaker is unplugged, the ends of streams must not pile up.
      Task {
        try await Task.sleep(for: Self.maxTail)
        self.forget { $0.playout === playout }
      }
    }
  }

  /// `length` samples for each channel, of each stream that has begun.
  func pull(length: Int, at now: Instant) -> [Voice] {
    let voices = state.withLock { $0.entries }.compactMap { entry in
      entry.playout.pull(length: length, at: now).map {
        Voice(id: entry.stream.id, origin: entry.stream.origin, frame: $0)
      }
    }
    state.withLock { for voice in voices { $0.delays[voice.id] = now - voice.frame.captureTime } }
    forget(where: \.playout.isOver)
    return voices
  }

  /// Silence if nobody is there.
  @Sendable func mix(length: Int, at now: Instant) -> AudioFrame {
    let frames = pull(length: length, at: now).map(\.frame)
    return mixer.withLock { $0.mix(frames, length: length, captureTime: now) }
  }

  private func forget(where isGone: (Entry) -> Bool) {
    state.withLock { state in
      for entry in state.entries where isGone(entry) {
        state.past.add(entry.playout.statistics)
        state.delays[entry.stream.id] = nil
        state.entries.removeAll { $0.playout === entry.playout }
      }
    }
  }
}
