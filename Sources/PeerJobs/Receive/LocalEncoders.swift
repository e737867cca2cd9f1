import Basics
import PeerTracks
import RTP

/// Encoders whose output stays in this process, as tracks that look like received ones.
struct LocalEncoders: Sendable {
  /// Takes the frames to encode.
  let stream: LocalStream
  private let feeds: [InProcessTrack]

  /// One codec for each kind.
  init(_ codecs: [MediaCodec], frameRate: Double? = nil) {
    var configuration = Encoding().configuration
    if let frameRate { configuration.frameRate = frameRate }
    let stream = LocalStream(codecs: codecs, isEncoded: false, configuration: configuration)
    feeds = stream.sources.map { kind, source in
      InProcessTrack(
        source, codec: source.codecs[0], label: TrackLabel(id: kind.rawValue, streamName: nil), mid: kind.rawValue,
        keepsTrueTimes: true)
    }
    self.stream = stream
  }

  var tracks: [RemoteTrack] { feeds.map(\.track) }

  /// Listen to the tracks first.
  func start() { for feed in feeds { feed.start() } }

  func requestKeyFrame() { for track in tracks { track.requestKeyFrame() } }

  /// Counts the picture if the encoder has no time for it.
  func send(_ frame: DecodedFrame) -> DropCounts {
    switch frame {
    case .audio(let audio):
      stream.send(audio)
      return DropCounts()
    case .video(let picture):
      let droppedBefore = stream.framesDropped
      stream.send(picture)
      return stream.framesDropped > droppedBefore ? DropCounts(MediaDrop(.video, .slowEncoder)) : DropCounts()
    }
  }

  /// Returns once the tracks have ended.
  func finish() async {
    for feed in feeds { feed.close() }
    await uncancelled { for track in tracks { try? await track.waitUntilEnded() } }
  }
}
