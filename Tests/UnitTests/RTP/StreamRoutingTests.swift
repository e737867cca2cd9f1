import Basics
import RTP
import Testing

/// Receives VP8 on several streams, from packets that a test writes.
private final class Receiver {
  var now = at(0)
  let session: RTPSession
  private(set) var frames: [StreamID: [EncodedFrame]] = [:]
  private(set) var timestamps: [UInt32] = []
  private var assemblers: [StreamID: FrameAssembler] = [:]
  private var sequences: [UInt32: UInt16] = [:]

  init(_ streams: [StreamParameters]) {
    session = RTPSession(streams: streams, cname: "test", ntp: NTPClock(wallTime: .zero, at: now), at: now)
  }

  /// One frame in one packet, 40 ms after the last. Each SSRC has a numbering and a clock of its own.
  func send(_ number: Int, ssrc: UInt32, isKey: Bool = true, names: [UInt8: String] = [:], after milliseconds: Int = 40)
  {
    now += .milliseconds(milliseconds)
    sequences[ssrc, default: UInt16(truncatingIfNeeded: ssrc * 9973)] &+= 1
    var packet: [UInt8] = []
    let timestamp = ssrc &* 123_456_789 &+ UInt32((now - at(0)).ticks(rate: 90_000))
    RTPHeader(isMarked: true, payloadType: 96, sequence: sequences[ssrc]!, timestamp: timestamp, ssrc: ssrc)
      .write(to: &packet)
    if !names.isEmpty {
      var elements = names.flatMap { id, text in [id << 4 | UInt8(text.utf8.count - 1)] + text.utf8 }
      elements += repeatElement(0, count: -elements.count & 3)
      packet[0] |= 0x10
      packet += [0xBE, 0xDE, 0, UInt8(elements.count / 4)] + elements
    }
    packet += [0x10] + vp8Frame(number, size: 20, isKey: isKey).data
    session.receive(packet.span, at: now)
    for case .received(let batch, let stream) in session.takeEvents(at: now) {
      frames[stream, default: []] += assemblers[stream, default: FrameAssembler()].assemble(batch)
      timestamps += batch.packets.map(\.timestamp)
    }
  }

  func numbers(on mid: String, rid: String? = nil) -> [Int] {
    frames[StreamID(mid: mid, rid: rid), default: []].map { Int($0.data[$0.isKeyFrame ? 10 : 3]) }
  }

  func drops(on mid: String) -> [MediaDrop: Int] { assemblers[StreamID(mid: mid)]?.drops.counts ?? [:] }
}

private func stream(_ mid: String, rid: String? = nil, declaring ssrc: UInt32? = nil) -> StreamParameters {
  var stream = StreamParameters(
    id: StreamID(mid: mid, rid: rid), localSSRC: 1000, remoteSSRC: ssrc, format: .init(codec: .vp8, payloadType: 96),
    sends: false, receives: true)
  stream.extensions = HeaderExtensions(ids: [HeaderExtensions.midURI: 4, HeaderExtensions.ridURI: 10], sendingMID: mid)
  return stream
}

@Suite struct StreamRoutingTests {
  @Test func aDeclaredSSRCAMIDAndARIDEachFindTheirStreamAndAreRemembered() {
    let receiver = Receiver([stream("a", declaring: 1), stream("b"), stream("c", rid: "low"), stream("c", rid: "high")])
    receiver.send(1, ssrc: 4, names: [4: "c", 10: "high"])
    receiver.send(2, ssrc: 3, names: [4: "c", 10: "low"])
    receiver.send(3, ssrc: 2, names: [4: "b"])
    for ssrc in 1...4 { receiver.send(10 + ssrc, ssrc: UInt32(ssrc)) }
    #expect(receiver.numbers(on: "a") == [11] && receiver.numbers(on: "b") == [3, 12])
    #expect(receiver.numbers(on: "c", rid: "low") == [2, 13] && receiver.numbers(on: "c", rid: "high") == [1, 14])
  }

  @Test func aPacketOfAnUnknownSectionIsCountedAndHarmsNoStream() {
    let receiver = Receiver([stream("a")])
    for number in 0..<20 { receiver.send(number, ssrc: 9, names: [4: "new"]) }
    #expect(receiver.frames.isEmpty && receiver.session.statistics.packetsUnclaimed == 20)
  }

  @Test func aSenderThatGoesOnUnderANewSSRCLosesNoFrameAndItsTimeRunsOn() {
    let receiver = Receiver([stream("a", declaring: 1)])
    for number in 0..<60 { receiver.send(number, ssrc: UInt32(1 + number / 20), isKey: number % 20 == 0) }
    #expect(receiver.numbers(on: "a") == Array(0..<60) && receiver.drops(on: "a").isEmpty)
    #expect(zip(receiver.timestamps, receiver.timestamps.dropFirst()).allSatisfy { $1 &- $0 == 3600 })
    #expect(receiver.session.statistics.inbound[.video]?.packetsReceived == 60)
  }

  @Test func ofTwoStreamsTheOneThatFellSilentGetsTheNewSSRC() {
    let receiver = Receiver([stream("a", declaring: 1), stream("b", declaring: 2)])
    for number in 0..<30 {
      receiver.send(number, ssrc: 1, after: 20)
      receiver.send(100 + number, ssrc: number < 10 ? 2 : 3, after: 20)
    }
    #expect(receiver.numbers(on: "a") == Array(0..<30) && receiver.numbers(on: "b") == Array(100..<130))
  }

  @Test func aSecondSenderCannotTakeOverAStreamThatGoesOn() {
    let receiver = Receiver([stream("a", declaring: 1)])
    for number in 0..<50 {
      receiver.send(number, ssrc: 1, after: 20)
      receiver.send(200, ssrc: 2, after: 20)
    }
    #expect(receiver.numbers(on: "a") == Array(0..<50))
    #expect(receiver.drops(on: "a")[MediaDrop(.video, .otherSource)] ?? 0 >= 45)
  }

  @Test func theLastPacketsOfARemovedStreamAreNotTakenForANewSource() {
    let receiver = Receiver([stream("a", declaring: 1), stream("b", declaring: 2)])
    receiver.send(1, ssrc: 1)
    receiver.send(2, ssrc: 2)
    _ = receiver.session.update(streams: [stream("a", declaring: 1)], at: receiver.now)
    for _ in 0..<20 { receiver.send(3, ssrc: 2) }
    #expect(receiver.numbers(on: "a") == [1] && receiver.session.statistics.tracks.count == 1)
  }
}
