import Basics
import RTP
import Testing

@Suite struct RTPSessionTests {
  /// 25 fps with sound. Returns the pictures that were sent.
  @discardableResult
  private func play(_ call: SimulatedCall, frames: Range<Int>, keyFrames: Set<Int> = [0]) -> [[UInt8]] {
    frames.map { number in
      let picture = vp8Frame(number, isKey: keyFrames.contains(number))
      call.send(picture)
      for half in 0..<2 {
        call.send(opusFrame(2 * number + half))
        call.run(until: at(40 * number + 20 * half + 20))
      }
      return picture.data
    }
  }

  @Test func reorderingAcrossTheSequenceWrapLosesNothing() {
    let call = SimulatedCall { if $0.format.codec == .vp8 { $0.firstSequence = 65500 } }
    call.path = { $0.rtp?.sequence == 65534 ? .milliseconds(55) : .milliseconds(10) }
    let sent = play(call, frames: 0..<30)
    #expect(call.data(.video) == sent && call.keyFrameRequests == 0)
    #expect(call.receiver.statistics.inbound[.video]?.packetsLost == 0)
  }

  @Test func aPacketThatStaysAwayIsAskedForMoreOften() {
    let call = SimulatedCall { if $0.format.codec == .vp8 { ($0.hasNACK, $0.firstSequence) = (true, 100) } }
    call.path = { $0.rtp?.payloadType == 96 && $0.rtp?.sequence == 101 ? nil : .milliseconds(10) }
    play(call, frames: 0..<7)
    #expect(call.receiver.statistics.inbound[.video]?.nackCount == 6)
  }

  @Test func aKeyFrameIsAskedForBeforeAHopelessGapIsGivenUp() {
    let call = SimulatedCall { if $0.format.codec == .vp8 { ($0.hasNACK, $0.firstSequence) = (true, 100) } }
    call.path = { $0.rtp?.payloadType == 96 && $0.rtp?.sequence == 104 ? nil : .milliseconds(10) }
    play(call, frames: 0..<7)
    #expect(call.keyFrameRequests == 0)
    play(call, frames: 7..<12)
    #expect(call.keyFrameRequests == 1)
    let resumed = play(call, frames: 12..<30, keyFrames: [12])
    #expect(call.data(.video).suffix(18) == resumed[...] && call.keyFrameRequests == 1)
  }

  @Test func timeOnlyRisesAcrossTheTimestampWrapAndTracksStayAligned() {
    let call = SimulatedCall { $0.timestampOffset = .max - 180_000 }
    call.path = { $0.rtp?.payloadType == 96 ? .milliseconds(150) : .milliseconds(10) }
    play(call, frames: 0..<150)
    for (kind, spacing) in [(MediaKind.video, 40), (.audio, 20)] {
      let errors = call.frames[kind]!.enumerated().map { ($1.frame.captureTime - at($0 * spacing + 10)).magnitude }
      #expect(errors.count > 140 && errors.max()! < .milliseconds(1))
    }
  }

  @Test func reportsThatRunAheadOfThePacketsDoNotTurnTimeBack() {
    let call = SimulatedCall()
    call.path = { [unowned call] packet in
      guard packet.rtp == nil, packet[1] == 200, let stated = packet.span.bigEndian(UInt32.self, at: 16) else {
        return .zero
      }
      var doubled = Array(packet[..<16])
      doubled.append(bigEndian: stated * 2)
      call.inject(doubled + packet[20...])
      return nil
    }
    play(call, frames: 0..<150)
    let errors = call.frames[.video]!.enumerated().map { ($1.frame.captureTime - at($0 * 40)).magnitude }
    #expect(errors.count > 140 && errors.max()! < .milliseconds(20))
    #expect(call.receiver.statistics.inbound[.video]!.reportsReceived > 4)
  }

  @Test func lostVideoIsSkippedToTheNextKeyFrameAndReported() throws {
    let call = SimulatedCall()
    call.path = { $0.rtp.map { $0.payloadType == 96 && $0.sequence == 1016 } == true ? nil : .milliseconds(10) }
    let sent = play(call, frames: 0..<75, keyFrames: [0, 20])
    #expect(call.data(.video) == Array(sent[..<5] + sent[20...]))
    #expect(call.keyFrameRequests == 2, "Asked at once, and again 300 ms later")
    let statistics = try #require(call.sender.statistics.outbound[.video])
    #expect(statistics.packetsLost == 1 && statistics.pliCount == 2)
    #expect((try #require(statistics.roundTripTime) - .milliseconds(20)).magnitude < .milliseconds(1))
  }

  @Test func aFarEndWithoutPLIIsAskedByFIR() {
    let call = SimulatedCall { $0.asksByFIR = true }
    play(call, frames: 0..<2)
    call.receiver.requestKeyFrame()
    call.run(until: at(200))
    #expect(call.keyFrameRequests == 1 && call.sender.statistics.outbound[.video]?.firCount == 1)
  }

  @Test func paddingIsNeitherAFrameNorALoss() {
    let call = SimulatedCall()
    call.inject(bytes("80 e0 0001 00000000 00000014 10") + vp8Frame(0, size: 20, isKey: true).data)
    call.inject(bytes("a0 60 0002 00000000 00000014 00000004"))
    call.inject(bytes("80 e0 0003 00000e10 00000014 10") + vp8Frame(1, size: 20).data)
    call.run(until: at(1))
    #expect(call.data(.video).count == 2 && call.receiver.statistics.inbound[.video]?.packetsLost == 0)
  }

  @Test func everyCompoundSuitsKurento() {
    let call = SimulatedCall()
    call.receiver.requestKeyFrame()
    call.run(until: at(2000))
    #expect(call.feedback.count >= 4 && call.sender.statistics.outbound[.video]?.packetsLost == nil)
    for compound in call.feedback {
      #expect(Set(compound.map(\.sender)).count == 1)
      #expect(compound[0].content == .report(nil, [ReportBlock(ssrc: compound[0].sender - 1)]))
    }
  }

  @Test func aViewerStartsAtAKeyFrameAndAsksForOne() {
    let call = SimulatedCall()
    let sent = play(call, frames: 0..<6, keyFrames: [3])
    #expect(call.data(.video) == Array(sent[3...]) && call.keyFrameRequests > 0)
  }

  @Test func damagedPacketsLeaveTheSessionWorking() {
    let (recorded, call) = (SimulatedCall(), SimulatedCall())
    var packets: [[UInt8]] = []
    recorded.path = { packet in
      packets.append(Array(packet.prefix(60)))
      return nil
    }
    play(recorded, frames: 0..<1)
    play(call, frames: 0..<2)
    for damaged in packets.flatMap({ mutations(of: $0, count: 500) }) {
      call.inject(damaged)
      call.sender.receive(damaged.span, at: call.now)
    }
    call.run(until: at(3000))
    #expect(call.receiver.statistics.inbound[.video]!.packetsReceived > 500)
    #expect(call.receiver.deadline! > call.now, "Nothing is left spinning")
  }
}
