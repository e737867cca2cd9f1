import Basics
import ICEAgent
import PeerJobs
import RTP
import Testing

@testable import PeerTracks

@Suite struct NetworkTests {
  @Test(arguments: [Broadcast.FarEnd.browser, .kurento], 1...2 as ClosedRange<UInt64>)
  func fivePercentLossIsRepairedWithoutAFreeze(farEnd: Broadcast.FarEnd, seed: UInt64) {
    let broadcast = Broadcast(farEnd, path(loss: 0.05, seed: seed))
    broadcast.run(to: 40)
    #expect(broadcast.decodedShare >= 0.99 && broadcast.longestFreeze <= .milliseconds(300))
    #expect(broadcast.bitrate(in: 30..<40) > 900_000)
  }

  @Test(arguments: [Broadcast.FarEnd.browser, .kurento])
  func heavyLossOnALongPathLeavesMostFrames(farEnd: Broadcast.FarEnd) {
    let broadcast = Broadcast(farEnd, path(loss: 0.15, delay: 50))
    broadcast.run(to: 40)
    #expect(broadcast.decodedShare >= 0.9 && broadcast.bitrate(in: 30..<40) > 400_000)
  }

  @Test func theRoundTripIsLearnedSoThatAPacketIsResentAboutOnce() {
    let broadcast = Broadcast(.browser, path(loss: 0.05, delay: 60))
    broadcast.run(to: 20)
    let resent = broadcast.call.sender.statistics.outbound[.video]!.retransmittedPacketsSent
    #expect(Double(resent) < 1.3 * Double(broadcast.call.receiver.statistics.inbound[.video]!.packetsLost))
  }

  @Test func lossIsRepairedFromTransportReportsWhenEveryRequestIsLost() {
    let broadcast = Broadcast(.browser, path(loss: 0.05))
    broadcast.call.returnPath = { packet in
      let asks = RTCPPacket.parse(compound: packet.span).contains {
        if case .nack = $0.content { true } else { false }
      }
      return asks ? nil : .milliseconds(10)
    }
    broadcast.run(to: 20)
    let statistics = broadcast.call.sender.statistics.outbound[.video]!
    #expect(statistics.nackCount == 0 && broadcast.decodedShare >= 0.95)
    #expect(Double(statistics.retransmittedPacketsSent) < 0.07 * Double(statistics.packetsSent))
  }

  @Test func jitterAloneCostsNeitherFramesNorBitrate() {
    let broadcast = Broadcast(.browser, path(jitter: 40))
    broadcast.run(to: 20)
    #expect(broadcast.decodedShare >= 0.97 && broadcast.bitrate(in: 10..<20) > 950_000)
    #expect(broadcast.arrivals(.audio, in: 10..<20).count >= 498)
  }

  @Test(arguments: [Broadcast.FarEnd.browser, .kurento])
  func theStreamFitsANarrowedLinkAndClimbsBack(farEnd: Broadcast.FarEnd) {
    let broadcast = Broadcast(farEnd, path())
    broadcast.run(to: 10)
    broadcast.forward.impairment.rate = 400_000
    broadcast.run(to: 40)
    for second in stride(from: 20, to: 40, by: 2) {
      let pictures = broadcast.arrivals(.video, in: second..<second + 2)
      #expect(
        pictures.count >= 48 && pictures.allSatisfy { $0.arrival - $0.frame.captureTime < .milliseconds(500) },
        "At \(second) s")
    }
    #expect(broadcast.arrivals(.audio, in: 20..<40).allSatisfy { $0.frame.packetsLostBefore == 0 })
    #expect(broadcast.sent.last!.scale < 1 && broadcast.bitrate(in: 20..<40) > 170_000)
    broadcast.forward.impairment.rate = nil
    broadcast.run(to: 60)
    #expect(broadcast.bitrate(in: 59..<60) >= 800_000 && broadcast.sent.last!.scale == 1)
  }

  @Test func aPathThatDropsInsteadOfQueueingIsNotFlooded() {
    let broadcast = Broadcast(.browser, path())
    var (credit, last) = (0.0, at(0))
    broadcast.call.path = { [call = broadcast.call] packet in
      (credit, last) = (min(credit + 500_000 * (call.now - last).inSeconds, 100_000), call.now)
      guard credit > 0 else { return nil }
      credit -= Double(8 * (packet.count + 44))
      return .milliseconds(10)
    }
    broadcast.run(to: 60)
    #expect(broadcast.arrivals(.video, in: 20..<60).count > 40 * 24 && broadcast.call.report.videoLimit! < 600_000)
  }

  @Test func aViewerThatCannotTakeTheStreamKeepsTheSoundAndTriesVideoAgain() {
    let broadcast = Broadcast(.browser, path())
    (broadcast.floor, broadcast.forward.impairment.rate) = (500_000, 160_000)
    broadcast.run(to: 60)
    #expect(broadcast.arrivals(.audio, in: 10..<60).count > 50 * 50 * 9 / 10)
    broadcast.forward.impairment.rate = nil
    broadcast.run(to: 105)
    #expect(broadcast.arrivals(.video, in: 100..<105).count >= 145)
  }

  @Test func aLongerRouteIsNotTakenForAQueueForLong() {
    let broadcast = Broadcast(.browser, path())
    broadcast.run(to: 5)
    broadcast.forward.impairment.delay = .milliseconds(150)
    broadcast.run(to: 20)
    #expect(broadcast.bitrate(in: 17..<20) > 900_000)
  }

  @Test func repairsStayInsideTheirBudgetWhateverIsAskedFor() {
    let broadcast = Broadcast(.kurento, path())
    broadcast.run(to: 2)
    let before = broadcast.wireBytes
    for second in 3...12 {
      for _ in 0..<20 {
        let newest = 65_000 &+ UInt16(broadcast.call.sender.statistics.outbound[.video]!.packetsSent)
        var flood: [UInt8] = []
        RTCPPacket(
          sender: 21, .nack(media: 20, sequences: (1...150).reversed().map { newest &- $0 })
        ).write(to: &flood)
        broadcast.call.sender.receive(flood.span, at: broadcast.call.now)
      }
      broadcast.run(to: second)
    }
    let statistics = broadcast.call.sender.statistics.outbound[.video]!
    #expect(
      (broadcast.wireBytes - before) * 8 / 10 < 1_700_000 && statistics.retransmittedPacketsSent > 100
        && statistics.nacksOverBudget > 0)
  }

  @Test func aPacketThatIsAskedForAgainIsSentTwice() {
    let call = SimulatedCall { ($0.hasNACK, $0.firstSequence) = (true, 100) }
    call.send(vp8Frame(0, size: 500, isKey: true))
    call.run(until: at(200))
    var request: [UInt8] = []
    RTCPPacket(sender: 21, .nack(media: 20, sequences: [100])).write(to: &request)
    let resent = [400, 600].map { end in
      call.sender.receive(request.span, at: call.now)
      call.run(until: at(end))
      return call.sender.statistics.outbound[.video]?.retransmittedPacketsSent
    }
    #expect(resent == [1, 3])
  }

  @Test func aResendWithoutRTXIsTheSameToTheByte() {
    let call = SimulatedCall { ($0.hasNACK, $0.extensions) = (true, HeaderExtensions(sendTime: 3)) }
    var copies: [[UInt8]] = []
    call.path = { packet in
      if packet.rtp?.sequence == 1001 { copies.append(packet) }
      return packet.rtp?.sequence == 1001 && copies.count == 1 ? nil : .milliseconds(10)
    }
    call.send(vp8Frame(0, isKey: true))
    call.run(until: at(200))
    #expect(copies.count == 2 && copies[0] == copies[1] && call.data(.video) == [vp8Frame(0, isKey: true).data])
  }

  @Test func feedbackMatchesItsLayoutInTheDrafts() {
    let cases: [(RTCPPacket.Content, String)] = [
      (
        .nack(media: 2, sequences: [65535, 0, 15, 16]),
        "81cd0004 00000001 00000002 ffff8001 00100000"
      ),
      (.remb(1_000_000, sources: [2]), "8fce0005 00000001 00000000 52454d42 010bd090 00000002"),
      (
        .transportFeedback(TransportFeedback(media: 2, firstSequence: 7, serial: 3, arrivals: [260, nil, 258])),
        "8fcd0006 00000001 00000002 00070003 00000103 d200 04 fffe 000000"
      ),
    ]
    for (content, hex) in cases {
      var written: [UInt8] = []
      RTCPPacket(sender: 1, content).write(to: &written)
      let parsed = RTCPPacket.parse(compound: written.span)
      #expect(written == bytes(hex) && parsed == [RTCPPacket(sender: 1, content)])
    }
    // A run of two, and then a vector of single bits.
    let packet = bytes("8fcd0006 00000001 00000002 00070004 00000000 2002 9000 01020300")
    let parsed = RTCPPacket.parse(compound: packet.span).map(\.content)
    #expect(
      parsed == [
        .transportFeedback(TransportFeedback(media: 2, firstSequence: 7, serial: 0, arrivals: [1, 3, nil, 6]))
      ])

    let broadcast = Broadcast(.browser, path())
    broadcast.run(to: 1)
    for damaged in cases.flatMap({ mutations(of: bytes($0.1), count: 1000) }) {
      broadcast.call.sender.receive(damaged.span, at: broadcast.call.now)
    }
    broadcast.run(to: 3)
    #expect(broadcast.arrivals(.audio, in: 2..<3).count == 50)
  }

  @Test func copyingGivesWayOnANarrowPathAndReturns() {
    var budget = CopyBudget()
    let verdicts = [nil, 1_900_000, 500_000, 2_100_000, 2_500_000].enumerated().map { phase, limit in
      for frame in 0..<100 { budget.offered(bytes: 10_000, limit: limit, at: at(40 * (100 * phase + frame))) }
      return budget.allowsCopying
    }
    #expect(verdicts == [true, true, false, false, true])
  }

  @Test func retriesAreAtMostThreeSecondsApartForAMinute() {
    var (backoff, random, now) = (Backoff(), SeededRandom(seed: 1), at(0))
    var waits: [Duration] = []
    while now < at(120_000) {
      waits.append(backoff.nextWait(at: now, using: &random))
      #expect(waits.last! <= .seconds(now < at(60_000) ? 3 : 15))
      now += waits.last!
    }
    #expect(waits[0] <= .milliseconds(250) && waits.max()! > .seconds(7) && Set(waits).count == waits.count)
  }

  @Test func iceServersAreReadWithoutShowingTheirSecrets() {
    let texts = ["stun:example.org", "TURN:1700:ana:p@ss@[::1]:99?transport=tcp", "turns://a:b@example.org"]
    #expect(
      texts.map { ICEServer($0)?.description } == [
        "example.org:3478 (STUN)", "[::1]:99 (TURN over TCP)", "example.org:5349 (TURN over TLS)",
      ])
    for text in ["", "turn:example.org", "stun:a:b@host", "turn:a:b@", "turn:a:b@host?transport=sctp", "http://host"] {
      #expect(ICEServer(text) == nil)
    }
  }

  @Test func aLocalNameIsReadThroughPointersAndLoopsEnd() {
    let answer = bytes(
      "0001 8400 0001 0001 0000 0000 0141 056c6f63616c 00 0001 0001 c00c 0001 8001 00000078 0004 c0000207")
    #expect(MulticastDNS.addresses(in: answer).map { "\($0.name) \($0.address)" } == ["a.local 192.0.2.7"])
    #expect(MulticastDNS.addresses(in: bytes("0001 8400 0000 0001 0000 0000 c00c")).isEmpty)
    #expect(mutations(of: answer, count: 2000).allSatisfy { MulticastDNS.addresses(in: $0).count <= 2 })
  }
}
