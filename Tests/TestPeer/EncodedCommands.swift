import Foundation
import PeerKit

/// Sends frames that the test has encoded, on a stream with no encoder.
actor EncodedCommands {
  private var stream: LocalStream?
  private let start = Instant.now

  func run(_ name: String, _ command: JSONValue, on peer: Peer) async throws -> JSONValue {
    guard let codec = MediaCodec(rawValue: command.text("codec")) else { throw UnknownCommand() }
    if name == "peer.encoded.offer" {
      stream = try LocalStream(encodedAudio: .opus, encodedVideo: codec)
      return .string(try await peer.generateOffer(connectionID: command.text("connection"), sending: stream))
    }
    guard name == "peer.encoded.send", let stream else { throw UnknownCommand() }
    let data = [UInt8](Data(base64Encoded: command.text("data")) ?? Data())
    let time = start + .milliseconds(command["milliseconds"]?.integer ?? 0)
    try stream.send(encoded: EncodedFrame(codec, data: data, isKeyFrame: false, captureTime: time))
    return .bool(stream.needsKeyFrame)
  }
}
