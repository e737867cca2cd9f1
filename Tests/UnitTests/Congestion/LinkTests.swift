import Basics
import Testing

@testable import RTP

/// The links that people have.
@Suite struct LinkTests {
  /// The marks of libwebrtc's `UpdatesTargetRateBasedOnLinkCapacity`. They must hold for 5 s on end.
  @Test(arguments: 1...3 as ClosedRange<UInt64>) func theEstimateMeetsLibwebrtcsMarks(seed: UInt64) {
    let link = SharedLink(rate: 500_000, buffer: 5000, seed: seed)
    let flow = link.addMedia(delay: 100)
    flow.hasAudio = false
    for (kilobits, delay, end, marks) in [
      (500, 100, 25, 350...550), (800, 100, 45, 600...900), (100, 200, 95, 65...115),
    ] {
      link.forward.rate = 1000 * kilobits
      (flow.forward.impairment.delay, flow.backward.impairment.delay) = (.milliseconds(delay), .milliseconds(delay))
      let estimates = (end - 5...end).map { second in
        link.run(to: Double(second))
        return flow.call.sender.statistics.estimatedBitrate! / 1000
      }
      #expect(estimates.allSatisfy(marks.contains), "\(estimates) on \(kilobits)")
    }
  }

  @Test(arguments: [0, 4000], [10.0, 10.7, 11.4])
  func aSuddenDropFreezesBrieflyAndAWideningIsUsedSoon(burstBytes: Int, time: Double) {
    let link = SharedLink(rate: 2_500_000, burstBytes: burstBytes, seed: 1)
    let flow = link.addMedia(fullRate: 2_000_000, delay: 10)
    link.run(to: 3)
    link.forward.rate = 600_000
    link.run(to: time + 10)
    #expect(flow.longestFreeze < .seconds(1) && flow.mediaRate(in: 9..<20) > 420_000)
    #expect(link.forward.queue(in: 12..<20) < .milliseconds(100) && flow.sizeChanges(from: 6) == 0)
    link.forward.rate = 2_500_000
    let limits = stride(from: time + 10, through: time + 14, by: 0.1).map { second in
      link.run(to: second)
      return flow.call.report.videoLimit ?? .max
    }
    #expect(limits.max()! > 1_750_000)
  }

  @Test func shortDropoutsCostNoBitrate() {
    let link = SharedLink(rate: 20_000_000, seed: 1)
    let flow = link.addMedia(fullRate: 1_000_000, delay: 10)
    for start in stride(from: 2.0, to: 20, by: 1.93) {
      for (time, isDead) in [(start, true), (start + 0.25, false)] {
        link.run(to: time)
        (link.forward.isDead, link.backward.isDead) = (isDead, isDead)
      }
    }
    #expect(flow.bitrate(in: 5..<19) > 900_000 && flow.call.sender.statistics.availableOutgoingBitrate == nil)
  }

  /// So slow a flow has few packets, among which the share that is lost strays far by chance.
  @Test func randomLossSetsNoLastingLimitOnASlowFlow() {
    let limited = (1...12).filter { (seed: UInt64) in
      let flow = Broadcast(.browser, path(loss: 0.15, delay: 50, jitter: 5, seed: seed))
      flow.fullRate = 250_000
      flow.run(to: 15)
      return flow.arrivals(.video, in: 2..<14).count < 345 || flow.bitrate(in: 8..<14) < 220_000
    }
    #expect(limited.count <= 1, "Seeds \(limited)")
  }

  @Test func videoStopsWithTheFeedbackAndReturnsWithIt() {
    let link = SharedLink(rate: 20_000_000, seed: 1)
    let flow = link.addMedia(fullRate: 1_000_000, delay: 10)
    flow.hasAudio = false
    link.run(to: 3)
    link.forward.isDead = true
    link.run(to: 4)
    let before = flow.wireBytes
    link.run(to: 10)
    #expect((flow.wireBytes - before) * 8 / 6 < 120_000 && flow.call.keyFrameRequests == 0)
    link.forward.isDead = false
    link.run(to: 14)
    #expect(flow.bitrate(in: 12..<14) > 900_000)
  }

  @Test func aFarEndThatGivesUpTransportFeedbackStillGetsVideo() {
    let flow = Broadcast(.browser, path())
    flow.run(to: 2)
    flow.call.returnPath = { packet in
      let parts = RTCPPacket.parse(compound: packet.span)
      return parts.contains { if case .transportFeedback = $0.content { true } else { false } } ? nil : .zero
    }
    flow.run(to: 14)
    #expect(flow.bitrate(in: 10..<14) > 900_000)
  }

  @Test func aPathWithNoLimitIsEstimatedAndNotProbed() {
    let flow = Broadcast(.browser, path())
    #expect(flow.call.sender.statistics.estimatedBitrate == 300_000)
    flow.run(to: 5)
    let statistics = flow.call.sender.statistics
    #expect(statistics.estimatedBitrate! > 1_000_000 && statistics.outbound[.video]!.paddingBytesSent == 0)
  }

  /// What limits a sender that goes from 20 to 1000 kbit/s at 10 s, by half second.
  private func limits(under remb: (_ halfSecond: Int) -> Double) -> [Int?] {
    var estimate = RemoteEstimate()
    return (0..<40).map { step in
      estimate.receive(Int(remb(step)), sending: step < 20 ? 20_000 : 1_000_000, at: at(500 * step))
      return estimate.limit
    }
  }

  @Test func aREMBThatTrailsAStillPictureIsSetAsideWhileItClimbs() {
    let climbing = { (step: Int) in 20_000 + 800 * Double(step) }
    #expect(limits(under: climbing)[10...].allSatisfy { $0 == nil })
    #expect(limits { $0 < 25 ? climbing($0) : 340_000 }[25] == 340_000, "A new measurement")
    #expect(limits { $0 < 25 ? climbing($0) : 30_000 }[25] == 30_000, "A fall")
    #expect(limits { climbing(min($0, 15)) }[25] == 32_000, "A standstill")
    #expect(limits { _ in 500_000 }.allSatisfy { $0 == 500_000 }, "A cap")
  }

  /// aiortc's first estimate stands still if the opening frames were part of it.
  @Test(arguments: [36_000, 120_000]) func aREMBThatStandsOverAStillPictureIsSetAsideOnceItClimbs(rate: Int) {
    func stepsSetAside(under remb: (_ halfSecond: Int) -> Int) -> [Int] {
      var estimate = RemoteEstimate()
      return (0..<30).filter { step in
        estimate.receive(remb(step), sending: step < 2 || step >= 20 ? rate : 5000, at: at(500 * step))
        return estimate.limit == nil
      }
    }
    let climbing = { (step: Int) in rate + rate / 50 * max(0, step - 25) }
    #expect(stepsSetAside(under: climbing) == [26, 27, 28, 29])
    #expect(stepsSetAside { _ in rate } == [], "A cap")
    #expect(stepsSetAside { $0 == 0 ? 2 * rate : climbing($0) } == [], "A path that was found to be narrow")
  }
}
