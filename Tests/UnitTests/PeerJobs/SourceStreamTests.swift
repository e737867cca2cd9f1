import Basics
import MediaIO
import PeerJobs
import PeerRuntime
import PeerTracks
import RTP
import Testing

@Suite(.endsHangs) struct SourceStreamTests {
  @Test func itPlaysIntoItsStreamOnceAndStopsWhenCancelled() async throws {
    var encoding = Encoding()
    encoding.size = VideoSize(width: 160, height: 120)
    let source = try await SourceStream([.test], encoding: encoding)
    let video = try #require(source.stream.sources[.video])
    let track = InProcessTrack(
      video, codec: .vp8, label: TrackLabel(id: "video", streamName: nil), mid: "0",
      codecs: encoding.configuration.codecs,
      keepsTrueTimes: false)
    defer { track.close() }
    let frames = track.track.decodedFrames()
    track.start()

    let playing = Task { try await source.play() }
    var size: VideoSize?
    for await case .video(let frame) in frames.prefix(1) { size = frame.size }
    #expect(size == encoding.size)
    await #expect(throws: (any Error).self) { try await source.play() }
    playing.cancel()
    try await playing.value
  }

  @Test func aMissingFileIsAnErrorAtOnce() async {
    await #expect(throws: SourceError.self) { try await SourceStream([.file("/absent.mp4")]) }
  }
}
