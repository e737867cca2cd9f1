import Basics
import RTP
import Testing

@Suite struct PacketTests {
  @Test func thePayloadLiesBetweenTheExtensionAndThePadding() throws {
    let packet = bytes("b1 e0 fffe 01020304 0a0b0c0d  11111111  bede0001 10ff0000  cafe  000003")
    let header = try #require(packet.rtp)
    #expect(header.isMarked && header.payloadType == 96 && header.sequence == 0xFFFE)
    #expect(
      header.timestamp == 0x0102_0304 && header.ssrc == 0x0A0B_0C0D && Array(packet[header.payload]) == [0xCA, 0xFE])
  }

  @Test(arguments: [
    "80 60 0001 00000000 000000", "a0 60 0001 00000000 00000001 09", "90 60 0001 00000000 00000001 bede0002 00",
  ])
  func aTruncatedPacketIsRefused(hex: String) {
    let packet = bytes(hex)
    let header = RTPHeader(parsing: packet.span)
    #expect(header == nil)
  }

  @Test func controlPacketsMatchTheirLayoutInTheRFCs() {
    var block = ReportBlock(ssrc: 2)
    block.fractionLost = 64
    block.packetsLost = -2
    block.highestSequence = 0x1_0005
    block.jitter = 7
    let info = SenderInfo(ntpTime: 0x1111_2222_3333_4444, timestamp: 5, packetCount: 6, byteCount: 7)
    let cases: [(RTCPPacket.Content, String)] = [
      (.report(nil, [block]), "81c90007 00000001 00000002 40fffffe 00010005 00000007 00000000 00000000"),
      (.report(info, []), "80c80006 00000001 1111222233334444 00000005 00000006 00000007"),
      (.pli(media: 2), "81ce0002 00000001 00000002"),
      (.fir(media: 2, serial: 9), "84ce0004 00000001 00000000 00000002 09000000"),
      (.bye, "81cb0001 00000001"),
    ]
    for (content, hex) in cases {
      var written: [UInt8] = []
      RTCPPacket(sender: 1, content).write(to: &written)
      #expect(written == bytes(hex))
    }
    let compound = bytes("80cc0001 00000009" + cases.map(\.1).joined())
    let parsed = RTCPPacket.parse(compound: compound.span)
    #expect(parsed == cases.map { RTCPPacket(sender: 1, $0.0) })
  }

  @Test(arguments: [10, 1146, 1147, 50_000]) func vp8SurvivesPacketization(size: Int) {
    var packetizer = Packetizer(start: at(0))
    var assembler = FrameAssembler()
    let frame = vp8Frame(3, size: size, isKey: true)
    let batch = packetizer.packetize(frame)
    #expect(batch.packets.allSatisfy { $0.range.count <= Packetizer.maxPayload && $0.timestamp == 3 * 3600 })
    #expect(batch.packets.allSatisfy { batch.bytes[$0.range.lowerBound] & 0x07 == 0 }, "Always partition 0")
    #expect(batch.packets.filter(\.isMarked).count == 1)
    let frames = assembler.assemble(batch)
    #expect(frames.map(\.data) == [frame.data] && frames[0].isKeyFrame && frames[0].captureTime == frame.captureTime)
  }

  @Test func anH264FrameOfSeveralSlicesHasOneTimestampAndOneMarker() {
    let units = [bytes("6742e01f"), bytes("68ce"), [0x65, 0x88] + Array(repeating: 7, count: 3000), bytes("65 21 07")]
    let frame = bytes("00000001 09f0") + units.flatMap { [0, 0, 1] + $0 }
    var packetizer = Packetizer(start: at(0))
    var assembler = FrameAssembler()
    let batch = packetizer.packetize(EncodedFrame(codec: .h264, data: frame, isKeyFrame: true, captureTime: at(0)))
    #expect(batch.packets.map(\.isMarked) == [false, false, false, false, false, true])
    #expect(Set(batch.packets.map(\.timestamp)).count == 1)
    #expect(
      batch.packets[2...4].map { Array(batch.bytes[$0.range].prefix(2)) } == [
        [0x7C, 0x85], [0x7C, 0x05], [0x7C, 0x45],
      ])
    #expect(assembler.assemble(batch).map(\.data) == [units.flatMap { NALSyntax.startCode + $0 }])
  }

  @Test func timestampsRiseEvenIfCaptureTimesDoNot() {
    var packetizer = Packetizer(start: at(0))
    let stamps = [100, 100, 50, 200].map { packetizer.packetize(vp8Frame(0, time: at($0))).packets[0].timestamp }
    #expect(stamps == [9000, 9090, 9180, 18000])
  }

  @Test(arguments: [("fc", 960), ("18", 2880), ("fd", 1920), ("fb 03", 2880), ("80", 120)])
  func anOpusPacketStatesItsLength(hex: String, length: Int) {
    let packet = bytes(hex)
    let stated = Opus.sampleCount(of: packet)
    #expect(stated == length)
  }
}
