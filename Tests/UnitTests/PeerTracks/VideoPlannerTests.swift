import Basics
import RTP
import Testing

@testable import PeerTracks

/// A source of 25 frames a second at 1 Mbit/s, with a key frame each second. Its decoded frames are half its size.
private struct PlannedSource {
  static let size = VideoSize(width: 256, height: 128)
  static let decodedSize = VideoSize(width: 128, height: 64)

  var planner: VideoPlanner
  var hasOriginals = true
  var hasDecodedFrames = true
  private let codec: MediaCodec
  private var next = 0

  init(_ codec: MediaCodec = .vp8, configure: (inout MediaConfiguration) -> Void = { _ in }) {
    var configuration = MediaConfiguration()
    configure(&configuration)
    self.codec = codec
    planner = VideoPlanner(codec: codec, configuration: configuration)
  }

  var now: Instant { at(40 * next) }

  @discardableResult
  mutating func play(_ count: Int, limit: Int? = nil) -> [VideoPlanner.Step] {
    (0..<count).map { _ in
      defer { next += 1 }
      let data = [UInt8](repeating: 0, count: 5000)
      let original = EncodedFrame(codec, data: data, isKeyFrame: next % 25 == 0, captureTime: now)
      var sample = VideoSample(original: original, size: Self.size, frameRate: 25)
      if !hasOriginals { sample.original = nil }
      if hasDecodedFrames {
        sample.picture = .black(size: Self.decodedSize, captureTime: now)
        sample.unscaledPicture = .black(size: Self.size, captureTime: now)
      }
      let step = planner.plan(sample, path: PathReport(videoLimit: limit), at: now)
      if let settings = step.job?.settings {
        planner.encoded(bytes: settings.bitrate / 200, size: settings.size, at: now)
      }
      return step
    }
  }
}

extension VideoPlanner.Step {
  fileprivate var job: VideoPlanner.EncodingJob? { if case .encode(let job) = self { job } else { nil } }
}

extension [VideoPlanner.Step] {
  /// A letter for each frame: copied, encoded as a key frame, encoded, or skipped.
  fileprivate var letters: String {
    map { step in
      switch step {
      case .copy: "c"
      case .encode(let job): job.asKeyFrame ? "K" : "e"
      case .skip: "-"
      }
    }.joined()
  }
}

@Suite struct VideoPlannerTests {
  @Test func theEncoderStandsInAtTheSourcesSizeUntilItsNextKeyFrame() {
    var source = PlannedSource()
    #expect(source.play(22).letters == String(repeating: "c", count: 22))
    #expect(source.planner.decodingNeed(whenOffered: .vp8) == .none)
    #expect(source.planner.requestKeyFrame() == nil)
    #expect(source.planner.decodingNeed(whenOffered: .vp8) == .untilKeyFrame)
    let steps = source.play(5)
    #expect(steps.letters == "Keecc" && steps[0].job?.settings.size == PlannedSource.size)
    #expect(source.planner.status.targetBitrate == nil && !source.planner.status.isLimited)
  }

  @Test func aSetBitrateForcesEncodingUnlessTheSourceYieldsNoDecodedFrames() {
    var source = PlannedSource { $0.videoBitrate = 300_000 }
    #expect(source.planner.decodingNeed(whenOffered: .vp8) == .always)
    let settings = VideoEncoderSettings(size: PlannedSource.decodedSize, frameRate: 25, bitrate: 300_000)
    #expect(source.play(48).allSatisfy { $0.job?.settings == settings } && !source.planner.status.isLimited)
    source.hasDecodedFrames = false
    #expect(source.play(4).letters == "--cc")
  }

  @Test func aNarrowPathEndsCopyingAndAWideOneBringsItBackAtAKeyFrame() {
    var source = PlannedSource()
    source.play(100)
    let narrow = source.play(49, limit: 400_000)
    #expect(narrow.letters == String(repeating: "c", count: 26) + "K" + String(repeating: "e", count: 22))
    #expect(narrow.last?.job?.settings.bitrate == 400_000 && source.planner.status.isLimited)
    #expect(source.play(3, limit: 1_200_000).letters == "ecc")
  }

  @Test func aBandwidthLimitCountsAsANarrowPath() {
    var source = PlannedSource { $0.videoBandwidthLimit = 400_000 }
    #expect(source.play(100).last?.job != nil)
  }

  @Test func withoutAnEncoderEverythingIsCopiedAndMutingPauses() {
    var source = PlannedSource(.h264) { $0.videoBitrate = 100_000 }
    #expect(source.planner.decodingNeed(whenOffered: .h264) == .none)
    #expect(source.play(122, limit: 100_000).letters == String(repeating: "c", count: 122))
    source.planner.setMuted(true)
    #expect(source.play(1).letters == "-")
    source.planner.setMuted(false)
    #expect(source.play(3).letters == "--c")
  }

  @Test func aSourceInAnotherCodecIsDecodedAndNeverCopied() {
    var source = PlannedSource()
    source.planner = VideoPlanner(codec: .vp9, configuration: MediaConfiguration())
    #expect(source.planner.decodingNeed(whenOffered: .vp8) == .always && source.play(2).letters == "Ke")
  }

  @Test func mutedVideoIsEncodedWithoutDecodingTheSource() {
    var source = PlannedSource()
    source.hasDecodedFrames = false
    source.planner.setMuted(true)
    #expect(source.planner.decodingNeed(whenOffered: .vp8) == .none && source.play(2).letters == "Ke")
  }

  @Test func aLowLimitScalesVideoDown() throws {
    var source = PlannedSource()
    source.hasOriginals = false
    let job = try #require(source.play(100, limit: 30_000).compactMap(\.job).last)
    #expect(job.settings.size == VideoSize(width: 96, height: 48) && job.scaledSize == job.settings.size)
  }

  @Test func aKeyFrameThatIsDroppedIsCountedAndMadeAgain() {
    var source = PlannedSource()
    source.hasOriginals = false
    #expect(source.play(1).letters == "K")
    source.planner.dropped(breakingStream: true)
    #expect(source.play(2).letters == "Ke")
    source.planner.dropped(breakingStream: false)
    #expect(source.play(1).letters == "e" && source.planner.status.framesDropped == 2)
  }

  @Test func aSourceIsAskedForOneKeyFrameInEachInterval() {
    var source = PlannedSource()
    source.hasDecodedFrames = false
    #expect(source.planner.wantsKeyFrameFromSource(at: source.now))
    source.play(1)
    _ = source.planner.requestKeyFrame()
    #expect([299, 300].map { source.planner.wantsKeyFrameFromSource(at: at($0)) } == [false, true])
    #expect(source.play(25).letters == String(repeating: "c", count: 25))
    #expect(!source.planner.wantsKeyFrameFromSource(at: at(5000)))
  }

  @Test func scalingKeepsEachPlaneInItsPlace() {
    let frame = VideoFrame(size: VideoSize(width: 130, height: 66), captureTime: at(0)) { planes in
      for place in 0..<planes.size.area { planes.y[place] = place % 130 < 65 ? 20 : 220 }
      planes.u.update(repeating: 60, count: planes.size.chroma.area)
      planes.v.update(repeating: 190, count: planes.size.chroma.area)
    }
    let scaled = frame.scaled(to: frame.size.scaledDown(by: 0.75))
    #expect(scaled.size == VideoSize(width: 96, height: 48))
    #expect((0..<48).allSatisfy { scaled.pixels[96 * $0 + 45] == 20 && scaled.pixels[96 * $0 + 50] == 220 })
    #expect(Array(scaled.pixels[4608...]) == Array(repeating: 60, count: 1152) + Array(repeating: 190, count: 1152))
  }
}
