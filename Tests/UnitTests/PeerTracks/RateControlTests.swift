import Basics
import Testing

@testable import PeerTracks
@testable import RTP

@Suite struct RateControlTests {
  /// Bands that drift, under a patch of noise that can use any number of bits.
  private func picture(_ index: Int, at time: Instant, using random: inout SeededRandom) -> VideoFrame {
    VideoFrame(size: VideoSize(width: 160, height: 120), captureTime: time) { planes in
      for place in 0..<160 * 120 {
        let noise = place < 160 * 24 ? Int(random.next() % 24) : 0
        planes.y[place] = UInt8((place % 160 + 2 * index) % 64 * 3 + noise)
      }
      planes.u.update(repeating: 128, count: 80 * 60)
      planes.v.update(repeating: 128, count: 80 * 60)
    }
  }

  @Test func anEncoderThatSkippedFramesReturnsToTheFullFrameRate() throws {
    let size = VideoSize(width: 160, height: 120)
    let encoder = try VPXEncoder(.vp8, VideoEncoderSettings(size: size, frameRate: 30, bitrate: 100_000))
    var adapter = RateAdapter()
    var random = SeededRandom(seed: 1)
    var admitted = [Int](repeating: 0, count: 10)
    for index in 0..<300 {
      let now = at(0) + .ticks(Int64(index), rate: 30)
      // As a key frame does, just before the limit falls.
      if index == 30 { adapter.encoded(bytes: 15_000, at: now) }
      let path = PathReport(videoLimit: 100_000)
      guard let plan = adapter.plan(fullRate: 500_000, frameRate: 30, path: path, at: now) else { continue }
      encoder.discardBudget(plan.skippedTime)
      for frame in try encoder.encode(picture(index, at: now, using: &random), asKeyFrame: false) {
        adapter.encoded(bytes: frame.data.count, at: now)
        admitted[index / 30] += 1
      }
    }
    #expect(admitted[1] < 10 && admitted[3...].allSatisfy { $0 >= 27 }, "\(admitted)")
  }

  @Test func lateNewsOfLossAtMostHalvesTheEstimate() {
    var estimator = BandwidthEstimator()
    estimator.reported(loss: 0.5, among: 100, sending: 1_000_000, wantedRate: nil, at: at(0))
    #expect(estimator.limit == 475_000)
    estimator.reported(loss: 0.4, among: 100, sending: 120_000, wantedRate: nil, at: at(1000))
    #expect(estimator.limit == 237_500)
  }
}
