import Basics
import Foundation
import RTP
import Testing

/// A link's rate as a multiple of the RFC's, its buffer in milliseconds, and a seed.
struct Variant: CustomTestStringConvertible {
  let scale: Double
  let buffer: Int
  let seed: UInt64

  /// `CONGESTION_VARIANTS=N` adds that many random ones.
  static let all =
    [
      Variant(scale: 1, buffer: 300, seed: 1), Variant(scale: 0.6, buffer: 1000, seed: 2),
      Variant(scale: 0.8, buffer: 120, seed: 3),
    ]
    + (0..<(ProcessInfo.processInfo.environment["CONGESTION_VARIANTS"].flatMap { UInt64($0) } ?? 0)).map { index in
      var random = SeededRandom(seed: 100 + index)
      return Variant(
        scale: .random(in: 0.5...1.5, using: &random), buffer: .random(in: 100...1000, using: &random),
        seed: 100 + index)
    }

  var testDescription: String { "\(Int(scale * 100))%, \(buffer) ms, seed \(seed)" }

  func rate(_ kilobits: Int) -> Int { Int(scale * Double(kilobits * 1000)) }
  func link(_ kilobits: Int) -> SharedLink { SharedLink(rate: rate(kilobits), buffer: buffer, seed: seed) }
}

extension Broadcast {
  /// Audio and video payload. Headers take another 5 to 15% of a link.
  func mediaRate(in seconds: Range<Int>) -> Int { bitrate(in: seconds) + bitrate(of: .audio, in: seconds) }
}

/// The test cases of RFC 8867 §5, with shorter phases.
@Suite struct RFC8867Tests {
  private let maxQueue = Duration.milliseconds(100)

  private func expectFair(_ flows: [Broadcast], on link: SharedLink, in seconds: Range<Int>) {
    let rates = flows.map { $0.share(in: seconds) }
    #expect(rates.max()! * 2 <= rates.min()! * 3, "\(rates)")
    expectFilled(link, by: flows, in: seconds)
  }

  private func expectFilled(_ link: SharedLink, by flows: [Broadcast], in seconds: Range<Int>) {
    let rates = flows.map { $0.mediaRate(in: seconds) }
    #expect(rates.min()! > link.forward.rate / 6, "\(rates)")
    #expect(rates.reduce(0, +) > link.forward.rate * 65 / 100, "\(rates)")
    #expect(link.forward.queue(in: seconds) < maxQueue)
  }

  @Test(arguments: Variant.all) func oneFlowFollowsAChangingCapacity(variant: Variant) {
    let link = variant.link(1000)
    let flow = link.addMedia(fullRate: variant.rate(2000))
    for (phase, kilobits) in [1000, 2500, 600, 1000].enumerated() {
      link.forward.rate = variant.rate(kilobits)
      link.run(to: Double(20 * phase + 20))
      let settled = 20 * phase + 6..<20 * phase + 20
      #expect(flow.mediaRate(in: settled) > min(link.forward.rate * 65 / 100, flow.fullRate), "At \(kilobits)")
      #expect(link.forward.queue(in: settled) < maxQueue, "At \(kilobits)")
    }
  }

  @Test(arguments: Variant.all) func twoFlowsFollowAChangingCapacity(variant: Variant) {
    let link = variant.link(4000)
    let flows = (0..<2).map { _ in link.addMedia(fullRate: variant.rate(1500)) }
    link.run(to: 3)
    for (phase, kilobits) in [2000, 1000, 2000].enumerated() {
      link.forward.rate = variant.rate(kilobits)
      link.run(to: Double(20 * phase + 23))
      expectFilled(link, by: flows, in: 20 * phase + 11..<20 * phase + 23)
    }
  }

  @Test(arguments: Variant.all) func aCongestedFeedbackPathLeavesTheForwardFlowAlone(variant: Variant) {
    let link = variant.link(1000)
    link.backward.rate = variant.rate(2000)
    let (flow, reverse) = (link.addMedia(), link.addMedia(isReversed: true))
    link.run(to: 15)
    link.backward.rate = variant.rate(500)
    link.run(to: 40)
    #expect(flow.mediaRate(in: 15..<40) > link.forward.rate * 6 / 10 && link.forward.queue(in: 15..<40) < maxQueue)
    #expect(reverse.arrivals(.video, in: 25..<40).count > 15 * 24)
  }

  @Test(arguments: Variant.all) func latecomersGetAnEvenShare(variant: Variant) {
    let link = variant.link(3000)
    let flows = (0..<3).map { _ in link.addMedia(fullRate: variant.rate(2000), isPaused: true) }
    for (index, flow) in flows.enumerated() {
      flow.isPaused = false
      link.run(to: Double(10 * index + 10))
    }
    link.run(to: 80)
    expectFair(flows, on: link, in: 50..<80)
  }

  @Test(arguments: Variant.all) func nearAndFarFlowsShareEvenly(variant: Variant) {
    let link = variant.link(2400)
    let flows = [10, 50, 150].map { link.addMedia(fullRate: variant.rate(1500), delay: $0) }
    link.run(to: 80)
    expectFair(flows, on: link, in: 30..<80)
  }

  @Test(arguments: Variant.all, [TCPFlow.Algorithm.reno, .cubic])
  func aLongUploadGetsItsShareAndNoMore(variant: Variant, algorithm: TCPFlow.Algorithm) {
    let link = variant.link(2000)
    let flow = link.addMedia(fullRate: variant.rate(2000))
    link.run(to: 5)
    let upload = link.addUpload(algorithm)
    link.run(to: 60)
    let (media, data) = (flow.mediaRate(in: 25..<60), upload.bitrate(in: 25..<60))
    // A deep queue makes each round trip long, and the rate then takes minutes to settle.
    #expect(min(media, data) > link.forward.rate / (variant.buffer > 500 ? 6 : 4), "\(media) beside \(data)")
    upload.segmentsLeft = 0
    link.run(to: 82)
    #expect(link.forward.queue(in: 72..<82) < maxQueue && flow.mediaRate(in: 72..<82) > link.forward.rate * 65 / 100)
  }

  @Test(arguments: Variant.all) func shortUploadsFinishAndLeaveRoomForMedia(variant: Variant) {
    let link = variant.link(2000)
    let flows = (0..<2).map { _ in link.addMedia(fullRate: variant.rate(1500)) }
    var (random, time) = (SeededRandom(seed: variant.seed), 5.0)
    var uploads: [TCPFlow] = []
    while time < 50 {
      link.run(to: time)
      uploads.append(link.addUpload(.cubic, bytes: .random(in: 30_000...100_000, using: &random)))
      time += .random(in: 1...7, using: &random)
    }
    link.run(to: 55)
    let rates = flows.map { $0.mediaRate(in: 10..<55) }
    #expect(rates.reduce(0, +) > link.forward.rate / 3 && uploads.allSatisfy { $0.segmentsLeft == 0 }, "\(rates)")
  }

  @Test(arguments: Variant.all) func aPausedFlowsShareIsUsedAndGivenBack(variant: Variant) {
    let link = variant.link(2400)
    let flows = (0..<3).map { _ in link.addMedia(fullRate: variant.rate(1500)) }
    link.run(to: 15)
    flows[1].isPaused = true
    link.run(to: 35)
    expectFilled(link, by: [flows[0], flows[2]], in: 23..<35)
    flows[1].isPaused = false
    link.run(to: 90)
    expectFair(flows, on: link, in: 60..<90)
  }
}
