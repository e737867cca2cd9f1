import Basics
import Testing

@testable import RTP

@Suite struct RedundantAudioTests {
  @Test(arguments: [0.03, 0.1, 0.2], [false, true]) func lostSoundComesAsCopies(loss: Double, skipsReordering: Bool) {
    let flow = Broadcast(.browser, path(loss: loss)) { $0.skipsAudioReordering = skipsReordering }
    flow.run(to: 25)
    let heard = flow.arrivals(.audio, in: 5..<25).map(\.frame)
    #expect(heard.count >= 990 && heard.count <= 1003 && heard.allSatisfy { $0.data.count == 160 })
    // A copy has its own time, and is passed on once.
    #expect(Set(heard.map { $0.captureTime.ticksSinceZero(rate: 100) }).count == heard.count)
    #expect(flow.call.receiver.statistics.inbound[.audio]!.packetsRecovered > 20)
  }

  @Test func aCleanPathCarriesNoCopies() {
    let flow = Broadcast(.browser, path(loss: 0.2))
    flow.run(to: 3)
    flow.forward.impairment.loss = 0
    flow.run(to: 16)
    var types: Set<UInt8> = []
    flow.call.path = { packet in
      if let type = packet.rtp?.payloadType { types.insert(type) }
      return .milliseconds(10)
    }
    flow.run(to: 17)
    #expect(types == [96, 111])
  }

  private func encode(_ packets: [(sequence: UInt16, timestamp: UInt32, size: Int)], limit: Int? = nil) -> [UInt8] {
    var encoder = REDEncoder()
    encoder.adapt(toLoss: 0.2, limit: limit, at: at(0))
    var payload: [UInt8] = []
    for (sequence, timestamp, size) in packets {
      let header = RTPHeader(isMarked: false, payloadType: 111, sequence: sequence, timestamp: timestamp, ssrc: 1)
      payload = []
      encoder.write(ArraySlice(repeating: UInt8(sequence & 255), count: size), of: header, to: &payload)
    }
    return payload
  }

  @Test func theLayoutIsThatOfTheRFC() {
    #expect(encode([(65535, 0, 2), (0, 960, 3)]) == bytes("ef 0f00 02 6f ffff 000000"))
  }

  @Test func copiesThatCannotBeDescribedOrAffordedAreLeftOut() {
    func copies(_ payload: [UInt8]) -> Int { RED.blocks(in: payload.span)!.count - 1 }
    let steady = (1...5).map { (UInt16($0), UInt32(960 * $0), 100) }
    #expect(copies(encode(steady)) == 3 && copies(encode(steady, limit: 200_000)) == 1)
    #expect(copies(encode([(1, 0, 100), (3, 1920, 100)])) == 0, "A gap")
    #expect(copies(encode([(1, 0, 100), (2, 48_000, 100)])) == 0, "A pause")
    #expect(copies(encode([(1, 0, 1100), (2, 960, 10)])) == 0, "A long block")
    #expect(copies(encode((1...4).map { (UInt16($0), UInt32(960 * $0), 500) })) == 1, "A full packet")
  }

  @Test func damagedBlocksStayInsideThePayload() {
    for damaged in mutations(of: encode([(1, 0, 5), (2, 960, 5), (3, 1920, 5)]), count: 2000) {
      #expect(RED.blocks(in: damaged.span)?.allSatisfy { $0.range.upperBound <= damaged.count } != false)
    }
  }
}
