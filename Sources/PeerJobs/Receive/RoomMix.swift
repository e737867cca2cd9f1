import Basics
import MediaIO
import PeerTracks
import Synchronization

/// A room as one stream: everyone's audio added up, and their video in a grid, in step.
final class RoomMix: Sendable {
  struct Layout: Sendable {
    var size = VideoSize(width: 1280, height: 720)
    var frameRate = 30.0
    var showsNames = true
    /// Otherwise a grid in which nothing has changed is repeated only now and then, which spares an encoder.
    var hasConstantRate = false
  }

  /// Audio waits this much longer beside a grid, so that video which was resent is decoded in time.
  private static let videoMargin = Duration.milliseconds(200)
  private static let repeatInterval = Duration.milliseconds(200)
  private static let blockLength = AudioFramer.frameLength

  let voices: Voices
  private let subscriptions: [Subscription]
  private let metronomes: [Metronome]

  /// Without a layout it has no video. `deliver` is called on one thread for each kind.
  init(
    of streams: LiveStreams, hasAudio: Bool, layout: Layout?, dropped: @escaping @Sendable (DropCounts) -> Void,
    deliver: @escaping @Sendable (DecodedFrame) -> Void
  ) throws(ThreadError) {
    let voices = Voices(margin: layout == nil ? .zero : Self.videoMargin)
    var metronomes: [Metronome] = []
    var watchers: [LiveStreams.Watcher] = []
    if hasAudio {
      let interval = Duration.ticks(Int64(Self.blockLength), rate: AudioFrame.sampleRate)
      metronomes.append(
        try Metronome(named: "mix", every: interval) { deliver(.audio(voices.mix(length: Self.blockLength, at: $0))) })
      watchers.append(voices.add)
    }
    if let layout {
      let tiles = Tiles(size: layout.size, showsNames: layout.showsNames, following: voices, dropped: dropped)
      metronomes.append(try Self.draw(tiles, in: layout) { deliver(.video($0)) })
      watchers.append(tiles.add)
    }
    self.voices = voices
    self.metronomes = metronomes
    subscriptions = watchers.map(streams.watch)
  }

  func stop() {
    for metronome in metronomes { metronome.stop() }
    for subscription in subscriptions { subscription.cancel() }
  }

  private static func draw(_ tiles: Tiles, in layout: Layout, deliver: @escaping @Sendable (VideoFrame) -> Void)
    throws(ThreadError) -> Metronome
  {
    let interval = Duration.seconds(1 / layout.frameRate)
    let state = Monitor((grid: Grid(size: layout.size), lastDrawn: Instant.zero))
    return try Metronome(named: "grid", every: interval) { time in
      // A picture goes to the tick that is nearest to its time.
      let (shown, haveChanged) = tiles.take(at: time + interval / 2)
      let picture = state.updateQuietly { state -> VideoFrame? in
        guard haveChanged || layout.hasConstantRate || time - state.lastDrawn >= repeatInterval else { return nil }
        state.lastDrawn = time
        return state.grid.compose(shown, captureTime: time)
      }
      if let picture { deliver(picture) }
    }
  }
}

extension RoomMix.Layout {
  /// Nil leaves the default.
  init(size: VideoSize?, frameRate: Double?) {
    self.init()
    if let size, size.isUsable { self.size = size }
    if let frameRate, frameRate.isFinite { self.frameRate = frameRate.clamped(to: Encoding.frameRates) }
  }
}
