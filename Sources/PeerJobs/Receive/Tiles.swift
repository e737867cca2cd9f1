import Basics
import MediaIO
import PeerTracks
import Synchronization

/// Everyone's video, decoded and held back until the audio that goes with it is played.
final class Tiles: Sendable {
  private struct Tile {
    let stream: LiveStreams.Stream
    var decoding: Subscription?
    var waiting = Queue<(picture: VideoFrame, arrival: Instant)>()
    var shown: VideoFrame?
  }

  private struct State {
    /// In the order of arrival. Only those that fit the grid are decoded.
    var tiles: [Tile] = []
    var hasChanged = true
  }

  /// No picture is held for longer, whatever its time says.
  private static let maxWait = Duration.seconds(1)
  private static let maxWaiting = 64

  private let size: VideoSize
  private let showsNames: Bool
  private let voices: Voices
  private let dropped: @Sendable (DropCounts) -> Void
  private let state = Mutex(State())

  /// `size` is the whole grid's.
  init(size: VideoSize, showsNames: Bool, following voices: Voices, dropped: @escaping @Sendable (DropCounts) -> Void) {
    self.size = size
    self.showsNames = showsNames
    self.voices = voices
    self.dropped = dropped
  }

  /// A watcher for `LiveStreams`.
  @Sendable func add(_ stream: LiveStreams.Stream) -> Subscription? {
    change { tiles in
      tiles.append(Tile(stream: stream))
      guard tiles.count > Grid.maxTiles else { return }
      Log.warning("\(stream.origin.user.quoted) is heard but not shown, until one of \(Grid.maxTiles) tiles is free.")
    }
    return Subscription {
      self.change { tiles in
        for tile in tiles where tile.stream.id == stream.id { tile.decoding?.cancel() }
        tiles.removeAll { $0.stream.id == stream.id }
      }
    }
  }

  /// What to show at `time`, and whether that differs from the last call's.
  func take(at time: Instant) -> (tiles: [Grid.Tile], haveChanged: Bool) {
    state.withLock { state in
      for index in state.tiles.indices where advance(&state.tiles[index], to: time) { state.hasChanged = true }
      defer { state.hasChanged = false }
      let tiles = state.tiles.prefix(Grid.maxTiles).map { tile in
        let origin = tile.stream.origin
        let name = origin.user + (origin.name.map { " (\($0))" } ?? "")
        return Grid.Tile(name: showsNames ? name : nil, picture: tile.shown)
      }
      return (tiles, state.hasChanged)
    }
  }

  /// Returns whether the tile has a new picture.
  private func advance(_ tile: inout Tile, to time: Instant) -> Bool {
    let delay = voices.delay(of: tile.stream)
    var isNew = false
    while let (picture, arrival) = tile.waiting.first {
      let due = delay.map { min(picture.captureTime + $0, arrival + Self.maxWait) } ?? arrival
      guard due <= time else { break }
      tile.shown = tile.waiting.popFirst()?.picture
      isNew = true
    }
    return isNew
  }

  private func change(_ body: (inout [Tile]) -> Void) {
    state.withLock { state in
      body(&state.tiles)
      state.hasChanged = true
      for index in state.tiles.indices.prefix(Grid.maxTiles) where state.tiles[index].decoding == nil {
        let stream = state.tiles[index].stream
        state.tiles[index].decoding = stream.tracks.first(of: .video)?.onDecodedFrame(dropped: dropped) { frame in
          if case .video(let picture) = frame { self.hold(picture, of: stream.id) }
        }
      }
    }
  }

  /// It is scaled first, so that all tiles together hold no more than one would.
  private func hold(_ picture: VideoFrame, of id: Int) {
    let count = state.withLock { $0.tiles.count }
    let scaled = picture.letterboxed(in: Grid(size: size).tileSize(count: count))
    state.withLock { state in
      guard let index = state.tiles.firstIndex(where: { $0.stream.id == id }) else { return }
      if state.tiles[index].waiting.count == Self.maxWaiting { _ = state.tiles[index].waiting.popFirst() }
      state.tiles[index].waiting.append((scaled, .now))
    }
  }
}
