import Basics
import Foundation
import PeerJobs
import Testing

@Suite struct MeasurementTests {
  private let grey = VideoFrame(
    size: VideoSize(width: 64, height: 48), pixels: Array(repeating: 100, count: 4608), captureTime: .zero)!

  @Test func aPictureMarkIsReadBackAndAPlainPictureHasNone() {
    for number in [0, 1, 2730, 4095] { #expect(VideoMark.read(from: VideoMark.draw(number, on: grey)) == number) }
    #expect(VideoMark.read(from: grey) == nil)
  }

  @Test func psnrMatchesItsDefinition() {
    let brighter = VideoFrame(size: grey.size, pixels: grey.pixels.map { $0 + 5 }, captureTime: .zero)!
    #expect(abs(psnr(of: brighter, against: grey) - 34.151) < 0.001)
    #expect(psnr(of: grey, against: grey) == 100)
  }

  @Test func beepsAreFoundInLoudSoundOfTheSamePitch() {
    var (marker, finder) = (AudioMarker(), AudioMarkFinder())
    var (sent, heard) = ([Instant](), [Instant]())
    for index in 0..<100 {
      var sound = AudioFrame(
        samples: (0..<1920).map { Int16(9000 * sin(Double($0 / 2) * .pi / 8)) }, captureTime: at(20 * index))
      if let onset = marker.mark(&sound) { sent.append(onset) }
      heard += finder.onsets(in: sound)
    }
    #expect(sent == [at(500), at(1500)] && heard == sent)
  }

  @Test func soundThatStallsAndThenCatchesUpIsNotContinuous() {
    var (even, stalled) = (AudioFlow(), AudioFlow())
    for packet in 0..<250 {
      even.add(.milliseconds(20), at: at(20 * packet + packet % 3 * 15))
      stalled.add(.milliseconds(20), at: at((100..<170).contains(packet) ? 3400 : 20 * packet))
    }
    #expect(even.heard(of: .seconds(5)) == .seconds(5))
    #expect(stalled.duration == .seconds(5) && stalled.longestGap == .milliseconds(1420))
    #expect(stalled.heard(of: .seconds(5)) == .milliseconds(3800))
  }

  @Test func percentilesAreByNearestRank() {
    var samples = Samples()
    for value in (1...200).reversed() { samples.add(Double(value)) }
    #expect([50, 95, 100].map(samples.percentile) == [100, 190, 200] && samples.mean == 100.5)
  }
}
