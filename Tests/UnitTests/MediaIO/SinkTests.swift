import Basics
import Testing

@testable import MediaIO

@Suite struct SinkTests {
  @Test func anEchoIsRemovedAndTheNearVoiceSurvives() {
    let second = AudioFrame.sampleRate
    var random = SeededRandom(seed: 1)
    let far = (0..<8 * second).map { _ in Int16.random(in: -8000...8000, using: &random) }
    let near = voice(seconds: 2, pitch: 210)
    // 60 ms late and 10 dB down. The near voice speaks over it in the last two seconds.
    let echo = [Int16](repeating: 0, count: 2880) + far.dropLast(2880).map { Int16(Double($0) * 0.316) }
    let heard = Array(echo[..<(6 * second)]) + zip(echo[(6 * second)...], near).map { $0 + $1 }
    let canceller = EchoCanceller()
    var cleaned: [Int16] = []
    for start in stride(from: 0, to: far.count, by: 480) {
      let time = at(start / 48)
      // The speaker is given its audio 40 ms before that is heard.
      if start == 0 { canceller.notePlayed(stereo(far[..<1920], at: time)) }
      canceller.notePlayed(stereo(far.dropFirst(start + 1920).prefix(480), at: time + .milliseconds(40)))
      cleaned += canceller.removeEcho(from: stereo(heard[start..<start + 480], at: time)).mono
    }
    let fifthSecond = 4 * second..<5 * second
    let (removed, kept) = (
      decibels(echo[fifthSecond]) - decibels(cleaned[fifthSecond]), decibels(cleaned[(6 * second)...]) - decibels(near)
    )
    #expect(removed > 20 && abs(kept) < 3, "\(removed) dB were removed, and the near voice changed by \(kept) dB")
  }

  @Test func aStalledSinkLosesWhatWaitsAndGoesOnFromAKeyFrame() {
    var queue = SinkQueue()
    for number in 0..<100 {
      queue.add(.encodedVideo(vp8Frame(number, isKey: number % 90 == 0)), at: at(number * 40))
    }
    #expect(queue.drops.counts == [MediaDrop(.video, .slowReader): 76, MediaDrop(.video, .noKeyFrame): 14])
    #expect(queue.skipToKeyFrame()?.captureTime == at(90 * 40))
  }

  @Test func aBurstIsPlayedInRealTimeUntilItIsCut() {
    var pacer = BurstPacer(skipsBacklog: false, at: at(0))
    func time(readIn wait: Int, at now: Int) -> Instant? {
      pacer.time(ofFrameLasting: .milliseconds(20), readIn: .milliseconds(wait), at: at(now))
    }
    let times = (0..<50).compactMap { _ in time(readIn: 0, at: 0) }
    #expect(times.count == 50 && (times[49] - at(980)).magnitude < .milliseconds(1))
    pacer.cut(at: at(1000))
    #expect(time(readIn: 0, at: 1001) == nil)
    #expect(time(readIn: 300, at: 1301) == at(1301))
  }

  @Test func aNameIsDrawnAsTextAndATileKeepsItsPicture() throws {
    let size = VideoSize(width: 320, height: 240)
    let white = try #require(
      VideoFrame(size: size, rgb: .init(repeating: 255, count: size.area * 3), captureTime: .zero))
    var grid = Grid(size: VideoSize(width: 640, height: 240))
    func luma(name: String) -> [UInt8] {
      let tiles = [Grid.Tile(name: nil, picture: white), Grid.Tile(name: name, picture: nil)]
      return Array(grid.compose(tiles, captureTime: .zero).pixels.prefix(640 * 240))
    }
    let plain = luma(name: "ana")
    #expect(plain[120 * 640 + 160] == 235 && plain[120 * 640 + 480] < 60)
    #expect(plain != luma(name: "ben") && plain != luma(name: "<span>ana</span>"))
    #expect(luma(name: String(repeating: "long\n", count: 500))[120 * 640 + 160] == 235)
  }
}
