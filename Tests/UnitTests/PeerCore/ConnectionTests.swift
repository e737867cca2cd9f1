import Basics
import PeerCore
import PeerTracks
import RTP
import Testing

@Suite struct ConnectionTests {
  private let voice = Track.scripted(.audio)
  private let front = Track.scripted(.video)
  private let rear = Track.scripted(.video, stream: "rear")

  /// Lets the last packets arrive first.
  private func expectNothingLost(in call: MemoryCall, sourceLocation: SourceLocation = #_sourceLocation) {
    call.idle(for: .seconds(1))
    for (sender, receiver) in [(call.alice, call.bob), (call.bob, call.alice)] {
      #expect(receiver.received.mapValues(\.count) == sender.sent.mapValues(\.count), sourceLocation: sourceLocation)
      let isSame = receiver.received == sender.sent
      #expect(isSame, sourceLocation: sourceLocation)
    }
  }

  @Test func threeTracksEachWayArriveWholeAndEncrypted() throws {
    let call = try MemoryCall(
      alice: [voice, front, rear], bob: [.scripted(.audio), .scripted(.video), .scripted(.video)])
    var wire: [[UInt8]] = []
    call.alice.path = {
      wire.append($0)
      return .milliseconds(10)
    }
    call.play(for: .seconds(2))
    expectNothingLost(in: call)
    #expect(call.alice.states == [.connecting, .connected] && call.bob.connection.srtpProfile != nil)
    #expect([voice, front, rear].map { call.bob.received[$0.id]?.count } == [100, 50, 50])
    #expect(call.alice.received.count == 3)
    let plain = try #require(call.alice.sent[front.id]?[0][100..<132])
    #expect(wire.count > 300 && !wire.contains { $0.contains(plain) })

    let tracks = call.bob.connection.statistics.tracks.filter { $0.inbound != nil }
    #expect(tracks.map(\.id) == [voice.id, front.id, rear.id] && tracks.map(\.streamName) == [nil, nil, "rear"])
    #expect(call.bob.connection.statistics.inbound[.video] == tracks[1].inbound)
  }

  @Test(arguments: [true, false]) func aTrackComesAndOneGoesWhileTheOthersLoseNoFrame(senderOffers: Bool) throws {
    let call = try MemoryCall(alice: [voice, front, rear], bob: [.scripted(.video)])
    call.play(for: .seconds(1))
    let side = Track.scripted(.video, stream: "side")
    call.alice.setTracks([voice, rear])
    try call.negotiate(offerer: senderOffers ? call.alice : call.bob, delay: .milliseconds(100))
    call.alice.setTracks([voice, rear, side])
    try call.negotiate(offerer: senderOffers ? call.alice : call.bob, delay: .milliseconds(100))
    call.play(for: .seconds(2))
    expectNothingLost(in: call)
    #expect(call.bob.connection.receivedStreams.compactMap(\.receivedTrack.streamName).sorted() == ["rear", "side"])
    #expect(call.bob.received[front.id]?.count == 25 && call.bob.received[side.id]?.count ?? 0 >= 40)
    #expect(call.bob.connection.statistics.packetsUnclaimed == 0)
  }

  @Test func hundredsOfTracksInTurnOutlastSRTPsMemoryOfSources() throws {
    let call = try MemoryCall(alice: [voice])
    for _ in 0..<270 {
      call.alice.setTracks([voice, .scripted(.audio, stream: "passing")])
      try call.negotiate(offerer: call.alice)
      call.play(for: .milliseconds(20))
    }
    expectNothingLost(in: call)
    #expect(call.bob.received.count == 271 && call.bob.connection.agreedStreams.count <= 3)
  }

  @Test func aPausedTrackGoesOnWhereItWas() throws {
    let call = try MemoryCall(alice: [voice, front])
    call.play(for: .seconds(1))
    call.idle(for: .milliseconds(100))
    try call.negotiate(offerer: call.alice) { $0.replacing("a=recvonly", with: "a=inactive") }
    call.play(for: .seconds(1))
    #expect(call.alice.connection.sentStreams.isEmpty)
    try call.negotiate(offerer: call.alice)
    call.play(for: .seconds(1))
    call.idle(for: .seconds(1))
    #expect(call.bob.received[voice.id]?.count == 100 && call.bob.received[front.id]?.count ?? 0 >= 48)
    #expect(call.bob.connection.statistics.tracks.map(\.inbound?.packetsLost) == [0, 0])
  }

  @Test func lostVideoIsRepairedOnTheTrackThatLostIt() throws {
    let call = try MemoryCall(alice: [front, rear])
    call.play(for: .seconds(1))
    var random = SeededRandom(seed: 3)
    call.alice.path = { _ in Double.random(in: 0..<1, using: &random) < 0.05 ? nil : .milliseconds(10) }
    call.play(for: .seconds(4))
    call.alice.path = { _ in .milliseconds(10) }
    call.play(for: .seconds(1))
    expectNothingLost(in: call)
    #expect(call.alice.connection.statistics.tracks.allSatisfy { $0.outbound?.retransmittedPacketsSent ?? 0 > 3 })
  }

  @Test func videoTracksShareOneEstimateAndASmallOneLeavesRoom() throws {
    let small = Track.scripted(.video, stream: "small")
    let call = try MemoryCall(alice: [front, rear, small])
    var narrow = Impairment()
    narrow.rate = 900_000
    narrow.delay = .milliseconds(10)
    var link = ImpairedLink(narrow, direction: 0)
    call.alice.path = { [unowned call] in link.arrival(ofPacketWith: $0.count, sentAt: call.now).map { $0 - call.now } }
    for _ in 0..<40 {
      // Two encoders that follow their limits, and would take 1 Mbit/s each. The third sends 50 kbit/s.
      for track in [front, rear] {
        call.alice.frameSizes[track.id] = (call.alice.limits[track.id] ?? .max).clamped(to: 30_000...1_000_000) / 200
      }
      call.alice.frameSizes[small.id] = 250
      call.play(for: .milliseconds(200))
    }
    let limits = [front, rear].compactMap { call.alice.limits[$0.id] }
    #expect(limits.count == 2 && limits.allSatisfy { (250_000...480_000).contains($0) })
    let total = try #require(call.alice.connection.statistics.videoLimit)
    #expect(limits.allSatisfy { $0 > total / 3 } && limits.reduce(0, +) <= total)
  }

  @Test func aGoodbyeClosesTheFarEndAtOnce() throws {
    let call = try MemoryCall(alice: [voice])
    call.play(for: .milliseconds(200))
    call.alice.connection.close(at: call.now)
    call.idle(for: .milliseconds(20))
    #expect(call.bob.states.last == .closed && call.bob.received == call.alice.sent)
    #expect(call.bob.connection.deadline == nil && call.bob.connection.receivedStreams.isEmpty)
  }

  @Test func aDeadPathDisconnectsAndThenFailsUnlessItReturns() throws {
    let call = try MemoryCall(alice: [voice])
    call.play(for: .seconds(2))
    call.alice.path = { _ in nil }
    call.idle(for: .seconds(10))
    #expect(call.bob.states.last == .disconnected)
    call.alice.path = { _ in .milliseconds(10) }
    call.play(for: .seconds(1))
    #expect(call.bob.states.last == .connected)
    call.alice.path = { _ in nil }
    call.idle(for: .seconds(40))
    #expect(call.bob.states.suffix(2) == [.disconnected, .failed(.pathLost)])
  }

  @Test func aHandshakeThatGetsNoReplyTimesOut() throws {
    let call = try MemoryCall(alice: [voice]) { $0.alice.path = { _ in nil } }
    call.idle(for: .seconds(11))
    #expect(call.bob.states.last == .failed(.handshakeTimedOut(after: .seconds(10))))
  }

  @Test func anAnswerFromAnotherCertificateIsRefusedAndTheCallGoesOn() throws {
    let call = try MemoryCall(alice: [voice])
    #expect(throws: ConnectionError.cannotRenegotiate) {
      try call.negotiate(offerer: call.alice) { answer in
        answer.replacing(/sha-256 \S+/, with: "sha-1 " + Array(repeating: "00", count: 20).joined(separator: ":"))
      }
    }
    call.play(for: .seconds(1))
    expectNothingLost(in: call)
  }
}
