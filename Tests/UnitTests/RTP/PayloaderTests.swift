import Basics
import Testing

@testable import RTP

/// What a receiver and an assembler make of payloads. Each inner array is a frame, with a marker on its last packet.
private func receive(_ frames: [[[UInt8]]], as codec: MediaCodec, parameterSets: String? = nil) -> [EncodedFrame] {
  let format = StreamParameters.Format(codec: codec, payloadType: 96, parameterSets: parameterSets)
  let receiver = RTPReceiver(
    StreamParameters(id: StreamID(mid: "0"), localSSRC: 1, remoteSSRC: 2, format: format, sends: false, receives: true))
  var assembler = FrameAssembler()
  var sequence: UInt16 = 0
  return frames.enumerated().flatMap { number, payloads in
    for (index, payload) in payloads.enumerated() {
      sequence += 1
      let header = RTPHeader(
        isMarked: index == payloads.count - 1, payloadType: 96, sequence: sequence, timestamp: UInt32(3600 * number),
        ssrc: 2)
      receiver.receive(header, payload: payload.span, at: at(40 * number))
    }
    return receiver.takeOutput(at: at(40 * number)).flatMap { assembler.assemble($0) }
  }
}

private func payloads(of data: [UInt8], in codec: MediaCodec) -> [[UInt8]] {
  var packetizer = Packetizer(start: at(0))
  let batch = packetizer.packetize(EncodedFrame(codec, data: data, isKeyFrame: true, captureTime: at(0)))
  return batch.packets.map { Array(batch.bytes[$0.range]) }
}

private func filling(_ count: Int) -> [UInt8] { (0..<count).map { UInt8($0 % 251 + 1) } }

private func obu(_ header: UInt8, _ payload: [UInt8]) -> [UInt8] {
  var bytes = [header]
  AV1.append(leb128: payload.count, to: &bytes)
  return bytes + payload
}

private func annexB(_ units: [UInt8]...) -> [UInt8] { units.flatMap { NALSyntax.startCode + $0 } }

/// A key frame of 320x240.
private let vp9Header = bytes("82 498342 00 13f0 0ef6")
private let vps = bytes("4001 0c")
private let sps = bytes("4201 01")
private let pps = bytes("4401 c1")

private func keyFrame(in codec: MediaCodec, size: Int) -> [UInt8] {
  switch codec {
  case .vp8: vp8Frame(0, size: size + 10, isKey: true).data
  case .vp9: vp9Header + filling(size)
  case .av1: obu(0x0A, filling(11)) + obu(0x32, [0x10] + filling(size))
  case .h264: annexB(bytes("6742e01f"), bytes("68ce"), bytes("6588") + filling(size))
  case .h265: annexB(vps, sps, pps, bytes("2601 af") + filling(size))
  default: []
  }
}

@Suite struct PayloaderTests {
  @Test(arguments: MediaCodec.all(of: .video)) func aKeyFrameOfAnySizeComesOutAsItWentIn(codec: MediaCodec) {
    for size in [1, 127, 128, 50_000] + Array(1120...1155) {
      let frame = keyFrame(in: codec, size: size)
      let payloads = payloads(of: frame, in: codec)
      #expect(codec.bitstream.isKeyFrame(frame) && payloads.allSatisfy { $0.count <= Packetizer.maxPayload })
      let received = receive([payloads], as: codec)
      #expect(received.map(\.data) == [frame] && received.map(\.isKeyFrame) == [true], "\(size) bytes")
    }
  }

  @Test(arguments: MediaCodec.all(of: .video)) func damagedPayloadsNeitherTrapNorGrow(codec: MediaCodec) {
    let good = payloads(of: keyFrame(in: codec, size: 1200), in: codec)
    // Most of what a parser reads is in the first bytes.
    let damaged = good.enumerated().map { mutations(of: Array($1.prefix(24)), count: 500, seed: UInt64($0 + 1)) }
    let frames = (0..<500).map { number in damaged.map { $0[number] } }
    let received = receive(frames + [good], as: codec)
    #expect(received.dropLast().allSatisfy { $0.data.count < 10_000 } && received.last?.isKeyFrame == true)
    for frame in mutations(of: keyFrame(in: codec, size: 30), count: 1000) {
      _ = (codec.bitstream.isKeyFrame(frame), codec.bitstream.size(ofKeyFrame: frame))
      _ = (codec.bitstream.mayBeReordered(frame), codec.bitstream.setup(from: frame))
      #expect(payloads(of: frame, in: codec).allSatisfy { $0.count <= Packetizer.maxPayload })
    }
  }

  @Test func aVP9KeyFrameStatesItsSize() {
    #expect(payloads(of: vp9Header, in: .vp9) == [bytes("8e 8000 10 0140 00f0") + vp9Header])
  }

  @Test func vp9DescriptorsOfEveryShapeAreSkipped() {
    // Layer indices, and a structure of two layers with a group of two frames.
    let key = bytes("ae 8001 00 07  38 00a0 0078 0140 00f0 02 04 01 28 01 02") + vp9Header
    // Flexible mode, a short picture id and two references.
    let flexible = bytes("fc 02 20 03 04  86 aa")
    let received = receive([[bytes("cc 8000 86 00")], [key], [flexible]], as: .vp9)
    #expect(received.map(\.data) == [vp9Header, bytes("86 aa")] && received.map(\.isKeyFrame) == [true, false])
  }

  @Test func vp9LayersBecomeASuperframe() {
    let received = receive([[bytes("0c") + vp9Header, bytes("08 86 01"), bytes("04 02")]], as: .vp9)
    #expect(received.map(\.data) == [vp9Header + bytes("86 01 02  d9 09000000 03000000 d9")])
  }

  @Test func everyAV1PacketButTheLastEndsInsideAUnit() {
    for size in 1120...1155 {
      let frame = bytes("1200") + obu(0x0A, filling(11)) + obu(0x1A, [0x10] + filling(size)) + obu(0x22, filling(900))
      let payloads = payloads(of: frame, in: .av1)
      #expect(payloads.map { $0[0] } == [0x48, 0x80], "\(size) bytes")
      #expect(receive([payloads], as: .av1).map(\.data) == [Array(frame.dropFirst(2))])
    }
  }

  @Test func av1ElementsMayBeCountedAndAnUnfinishedUnitIsDropped() {
    let key = [bytes("68 02 08aa 3010"), bytes("90 bb")]
    let received = receive([key, [bytes("50 3030")], [bytes("10 3030")]], as: .av1)
    #expect(received.map(\.data) == [bytes("0a01aa 320210bb")])
  }

  @Test func h265KeyFramesGetTheirParameterSetsWhereverTheyCame() {
    let slice = bytes("2601 af07")
    let expected = annexB(vps, sps, pps, slice)
    #expect(receive([[slice]], as: .h265).isEmpty)
    #expect(receive([[slice]], as: .h265, parameterSets: "QAEM,QgEB,RAHB").map(\.data) == [expected])

    let aggregate = bytes("6001 0003 40010c 0003 420101 0003 4401c1")
    let fragments = [bytes("6201 93 af"), bytes("6201 53 07")]
    let received = receive([[aggregate], fragments, [bytes("0201 d0")], [slice]], as: .h265)
    #expect(received.map(\.data) == [expected, annexB(bytes("0201 d0")), expected])
    #expect(received.map(\.isKeyFrame) == [true, false, true])
  }

  @Test func audioThatComesInAnotherNegotiatedCodecGetsThatClock() {
    var parameters = StreamParameters(
      id: StreamID(mid: "0"), localSSRC: 1, remoteSSRC: 2, format: .init(codec: .opus, payloadType: 111), sends: false,
      receives: true)
    parameters.alternatives = [.init(codec: .pcma, payloadType: 8)]
    let receiver = RTPReceiver(parameters)
    var assembler = FrameAssembler()
    let payload = filling(160)
    let frames = (0..<10).flatMap { number in
      let header = RTPHeader(
        isMarked: false, payloadType: 8, sequence: UInt16(number), timestamp: UInt32(160 * number), ssrc: 2)
      receiver.receive(header, payload: payload.span, at: at(20 * number))
      return receiver.takeOutput(at: at(20 * number)).flatMap { assembler.assemble($0) }
    }
    #expect(frames.map(\.captureTime) == (0..<10).map { at(20 * $0) })
    #expect(frames.allSatisfy { $0.mediaCodec == .pcma && $0.audioDuration == .milliseconds(20) })
  }

  @Test func g711FromAContainerIsCutIntoPackets() {
    let packets = EncodedFrame(.pcmu, data: filling(500), isKeyFrame: true, captureTime: at(0)).audioPackets
    #expect(packets.map(\.data.count) == [160, 160, 180] && packets.map(\.captureTime) == [0, 20, 40].map(at))
    #expect(packets.flatMap(\.data) == filling(500))
  }
}
