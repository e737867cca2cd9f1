import Basics
import MediaIO

@testable import RTP

/// The first byte chooses a codec. Each piece is then a payload of it, and also a frame from a container.
@Sendable func readPayloads(_ bytes: [UInt8]) {
  let codec = MediaCodec.allCases[Int(bytes.first ?? 0) % MediaCodec.allCases.count]
  let pieces = pieces(of: Array(bytes.dropFirst()))
  let receiver = RTPReceiver(
    StreamParameters(
      id: StreamID(mid: "0"), localSSRC: 1, remoteSSRC: 2, format: .init(codec: codec, payloadType: 96), sends: false,
      receives: true))
  var normalizer = VideoNormalizer(codec, setup: pieces.first?.bytes ?? [])
  var assembler = FrameAssembler()
  var packetizer = Packetizer(start: .zero)

  for (index, piece) in pieces.enumerated() {
    let header = RTPHeader(
      isMarked: piece.control & 1 == 1, payloadType: 96, sequence: UInt16(truncatingIfNeeded: index),
      timestamp: UInt32(piece.control >> 1), ssrc: 2)
    receiver.receive(header, payload: piece.bytes.span, at: .zero)
    let received = receiver.takeOutput(at: .zero).flatMap { assembler.assemble($0) }.map(\.data)
    for data in received + [normalizer.normalize(piece.bytes)?.data ?? []] {
      let bitstream = codec.bitstream
      _ = (bitstream.size(ofKeyFrame: data), bitstream.mayBeReordered(data), bitstream.setup(from: data))
      let frame = EncodedFrame(codec, data: data, isKeyFrame: bitstream.isKeyFrame(data), captureTime: .zero)
      _ = frame.audioPackets
      precondition(packetizer.packetize(frame).packets.allSatisfy { $0.range.count <= Packetizer.maxPayload })
    }
  }
}
