import Basics
import PeerCore
import PeerJobs
import PeerRuntime
import PeerTracks

/// The sources that a connection sends. Each stays open for as long as it has a track.
@ControlActor
final class PeerSources {
  /// A source that is over by itself, with the tracks that it still had.
  struct Ending {
    let trackIDs: [String]
    let isFirst: Bool
    let error: (any Error)?
  }

  @ControlActor
  private final class Entry {
    let media: SourceStream
    /// Whether the connection was opened with it.
    let isFirst: Bool
    var trackIDs: [String]
    var playing: Task<Void, Never>?

    init(_ media: SourceStream, isFirst: Bool, trackIDs: [String]) {
      self.media = media
      self.isFirst = isFirst
      self.trackIDs = trackIDs
    }

    func stop() async {
      playing?.cancel()
      await media.close()
    }
  }

  /// Lets the last packets arrive before the other side is told that a source is over.
  private static let linger = Duration.milliseconds(300)

  private var entries: [Entry] = []

  /// Of the sources that came after the first.
  var addedTrackIDs: [String] { entries.filter { !$0.isFirst }.flatMap(\.trackIDs) }

  func add(_ media: SourceStream, tracks: [Track], isFirst: Bool) {
    entries.append(Entry(media, isFirst: isFirst, trackIDs: tracks.map(\.id)))
  }

  func removeTrack(id: String) async {
    guard let entry = entries.first(where: { $0.trackIDs.contains(id) }) else { return }
    entry.trackIDs.removeAll { $0 == id }
    guard entry.trackIDs.isEmpty else { return }
    entries.removeAll { $0 === entry }
    await entry.stop()
  }

  /// Starts the first source, and each other that has an agreed track, so that the other side misses no start.
  func play(agreed: Set<String>, whenOver: @escaping @ControlActor (Ending) async -> Void) {
    for entry in entries where entry.playing == nil && (entry.isFirst || !agreed.isDisjoint(with: entry.trackIDs)) {
      entry.playing = Task {
        var failure: (any Error)?
        do {
          try await entry.media.play()
          try await Task.sleep(for: Self.linger)
        } catch {
          failure = error
        }
        guard !Task.isCancelled else { return }
        entries.removeAll { $0 === entry }
        await whenOver(Ending(trackIDs: entry.trackIDs, isFirst: entry.isFirst, error: failure))
      }
    }
  }

  func closeAll() async {
    while let entry = entries.popLast() { await entry.stop() }
  }
}
