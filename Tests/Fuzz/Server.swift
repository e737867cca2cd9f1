import Basics
import CMedia
import ICEAgent

@testable import RTP
@testable import RoomServer

/// What a stranger can send to a shared port: a datagram, and a TCP stream in pieces. Redundant audio is read here too.
@Sendable func readStrangers(_ bytes: [UInt8]) {
  func check(_ datagram: UnsafeRawBufferPointer) {
    precondition(ConnectivityCheck(datagram)?.answer(password: "unknown", to: ShimTuple()) == nil)
  }
  bytes.withUnsafeBytes(check)
  // With a sound header, so that the attributes are reached.
  let attributes = bytes.prefix(min(1200, bytes.count / 4 * 4))
  let header: [UInt8] = [0, 1, UInt8(attributes.count >> 8), UInt8(attributes.count & 255), 0x21, 0x12, 0xA4, 0x42]
  (header + repeatElement(7, count: 12) + attributes).withUnsafeBytes(check)

  var reader = FrameReader()
  for (_, piece) in pieces(of: bytes) {
    piece.withUnsafeBytes { reader.append($0) }
    reader.takeFrames(check)
    precondition(reader.first == nil)
  }
  precondition(RED.blocks(in: bytes.span)?.allSatisfy { $0.range.upperBound <= bytes.count } != false)
}

/// The bytes are tried as a token, and as the claims of one that is signed properly.
@Sendable func readToken(_ bytes: [UInt8]) {
  let secret = TokenSecret("secret")
  precondition((try? secret.grant(in: String(decoding: bytes, as: UTF8.self), at: .zero)) == nil)
  _ = try? secret.grant(in: secret.sign(claims: bytes), at: .seconds(1_800_000_000))
}
