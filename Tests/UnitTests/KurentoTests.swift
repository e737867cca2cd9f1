import Basics
import Testing

@testable import MediaIO
@testable import PeerTracks
@testable import RTP
@testable import RoomSignaling

/// What peerd does about the quirks of the real Kurento.
@Suite struct KurentoTests {
  private static let size = VideoSize(width: 64, height: 48)

  /// The video's scale and bitrate at the end of each second.
  private func plans(remb: (Int) -> Int, loss: Double = 0, seconds: Int) -> [(scale: Double, bitrate: Int)] {
    var filter = DipFilter(at: at(0))
    var adapter = RateAdapter()
    return (0..<seconds).compactMap { second in
      (0..<25).compactMap { frame -> (scale: Double, bitrate: Int)? in
        let now = at(1000 * second + 40 * frame)
        var path = PathReport(videoLimit: remb(second))
        path.lastingVideoLimit = filter.lasting(remb(second), loss: loss, at: now)
        guard let plan = adapter.plan(fullRate: 1_000_000, frameRate: 25, path: path, at: now) else { return nil }
        adapter.encoded(bytes: plan.bitrate / 200, at: now)
        return (plan.scale, plan.bitrate)
      }.last
    }
  }

  @Test func aViewersJoinLowersTheBitrateAtOnceAndNeverTheSize() {
    let seen = plans(remb: { $0 % 30 < 11 ? 300_000 : 500_000 }, seconds: 90)
    #expect(seen.allSatisfy { $0.scale == 1 })
    #expect([29, 30, 41].map { seen[$0].bitrate } == [500_000, 300_000, 500_000])
  }

  @Test func aLimitThatLastsShrinksThePictureAndTheCapBringsItBack() {
    let seen = plans(remb: { $0 < 40 ? 300_000 : 500_000 }, seconds: 50)
    #expect([18, 23, 39, 47].map { seen[$0].scale } == [1, 0.75, 0.75, 1])
  }

  @Test func aLimitThatComesWithLossIsTakenForNoDip() {
    #expect(plans(remb: { _ in 300_000 }, loss: 0.1, seconds: 3)[2].scale == 0.75)
  }

  private func sample(_ index: Int, keyEvery interval: Int) -> VideoSample {
    let time = at(40 * index)
    let frame = EncodedFrame(codec: .h264, data: [0], isKeyFrame: index % interval == 0, captureTime: time)
    var sample = VideoSample(original: frame, size: Self.size, frameRate: 25)
    sample.picture = .black(size: Self.size, captureTime: time)
    return sample
  }

  /// The numbers of the frames that are encoded, with a key frame asked for just after the first.
  private func encodedFrames(keyEvery interval: Int, switching: CopyChoice.Switching) -> [Int] {
    var choice = CopyChoice(codec: .h264)
    choice.switching = switching
    return (0..<300).filter { index in
      if index == 1 { choice.requestKeyFrame() }
      if case .encode = choice.choose(for: sample(index, keyEvery: interval), at: at(40 * index)) { return true }
      return false
    }
  }

  @Test func h264WaitsForANearKeyFrameAndOnceEncodedStaysSo() {
    #expect(encodedFrames(keyEvery: 50, switching: .once) == [])
    #expect(encodedFrames(keyEvery: 100, switching: .once) == Array(56..<300))
    #expect(encodedFrames(keyEvery: 100, switching: .freely) == Array(1..<100))
  }

  @Test func theFirstRequestsAreNotThrottled() {
    var choice = CopyChoice(codec: .vp8)
    choice.unthrottledKeyFrames = 2
    let keyFrames = (0..<14).filter { index in
      if index < 5 { choice.requestKeyFrame() }
      guard case .encode(_, let asKeyFrame) = choice.choose(for: sample(index, keyEvery: 1), at: at(40 * index)) else {
        return false
      }
      return asKeyFrame
    }
    #expect(keyFrames == [0, 1, 2, 3, 11])
  }

  @Test func aCopiedStreamStartsAgainOnlyWhileItHasJustBegun() throws {
    var opening = OpeningFrames()
    for index in 0..<10 { opening.add(try #require(sample(index, keyEvery: 750).original)) }
    #expect(opening.replay()?.map(\.captureTime) == (0..<10).map { at(40 * $0) })
    for index in 10..<60 { opening.add(try #require(sample(index, keyEvery: 750).original)) }
    #expect(opening.replay() == nil)
  }

  private func keyFrame(of picture: VideoFrame, encodedAs settings: VideoEncoderSettings) throws -> EncodedFrame {
    try #require(try CodecLibrary.ffmpeg().makeVideoEncoder(.h264, settings).encode(picture, asKeyFrame: true).first)
  }

  @Test func aFixedFormatHasOneSPSWhateverItEncodesAndAnyOtherIsStopped() throws {
    let format = KurentoProfile.Format(size: Self.size, frameRate: 25)
    let wide = VideoSize(width: 128, height: 32)
    let feed = OneSPSSource(SwitchedSource(codecs: [.h264]))
    var packetizer = Packetizer(start: at(0))
    let admitted = try [
      (Self.size, format.settings(bitrate: 30_000, actualFrameRate: 25)),
      (wide, format.settings(bitrate: 8_000_000, actualFrameRate: 5)),
      (wide, VideoEncoderSettings(size: wide, frameRate: 25, bitrate: 30_000)),
      (Self.size, format.settings(bitrate: 30_000, actualFrameRate: 25)),
    ].map { size, settings in
      feed.admits(packetizer.packetize(try keyFrame(of: .black(size: size, captureTime: at(0)), encodedAs: settings)))
    }
    #expect(admitted == [true, true, false, false] && feed.stopped.result != nil)
  }

  @Test func aPictureOfAnotherShapeGetsBlackBars() throws {
    let wide = VideoSize(width: 128, height: 32)
    let white = try #require(VideoFrame(size: wide, pixels: Array(repeating: 200, count: 6144), captureTime: at(0)))
    let fitted = white.letterboxed(in: Self.size)
    #expect((0..<48).filter { fitted.pixels[64 * $0 + 32] == 200 } == Array(16..<32))
    #expect(fitted.pixels.count { $0 == 200 } == 64 * 16 * 3 / 2)
  }

  @Test func onlyAVisitorWhoLeavesAnIdleRoomHintsAtADeadPipeline() {
    var roster = Roster()
    let events: [RoomEvent] = [
      .participantJoined("cam"), .participantPublished("cam"), .participantJoined("viewer"), .participantLeft("viewer"),
      .participantUnpublished("cam"), .participantLeft("cam"), .participantJoined("cam"), .participantLeft("cam"),
    ]
    let hints = events.indices.filter { index in
      defer { roster.apply(events[index]) }
      return roster.hintsAtDeadPipeline(events[index])
    }
    #expect(hints == [7])
  }
}
