import Basics

/// Puts one stream's frames into RTP payloads, or takes them out.
///
/// This class carries a whole frame in each packet, as audio does. Each video format is a subclass, and no payload may
/// make one trap.
class Payloader {
  /// What a receiver is to do with a payload.
  enum Verdict {
    case pass(startsKeyFrame: Bool)
    /// The payloader keeps it for the next frame.
    case held
    case damaged
    /// `data` is to be packetized, and passed on ahead of the payload or, if it includes that, in its place.
    case insert(data: [UInt8], includesPayload: Bool, startsKeyFrame: Bool)
  }

  /// `parameterSets` are those of the far end's description: units in Base64, with commas between them.
  static func make(for codec: MediaCodec, parameterSets: String? = nil) -> Payloader {
    switch codec.payloadFormat {
    case .wholeFrames: Payloader()
    case .vp8: VP8Payloader()
    case .vp9: VP9Payloader()
    case .av1: AV1Payloader()
    case .nalUnits(let syntax): NALPayloader(syntax, parameterSets: parameterSets)
    }
  }

  // Sending

  func packetize(_ frame: [UInt8], isKeyFrame: Bool, into batch: inout PacketBatch) {
    batch.addFragments(of: frame[...], maxSize: .max) { _, _, _ in }
  }

  // Receiving, for which frames need not be joined

  /// It is given every payload, in order.
  func inspect(_ payload: Span<UInt8>) -> Verdict { .pass(startsKeyFrame: true) }

  /// Packets are missing before the next payload.
  func noteLoss() {}

  /// Whether key frames come that cannot be decoded for that reason.
  var lacksParameterSets: Bool { false }

  /// A payload that decoders skip. It carries the marker of a payload that is held.
  var filler: [UInt8] { [] }

  // Joining frames

  /// Appends the payload to a frame, which is empty for its first. Returns false if the payload is malformed.
  func depacketize(_ payload: Span<UInt8>, into frame: inout [UInt8]) -> Bool {
    frame.append(copying: payload)
    return true
  }

  /// Follows a frame's last payload. Returns false if the frame is incomplete.
  func finish(_ frame: inout [UInt8]) -> Bool { true }
}

/// The payloader of a stream whose codec may change.
struct PayloaderCache {
  private var current: (codec: MediaCodec, payloader: Payloader)?

  mutating func payloader(for codec: MediaCodec) -> Payloader {
    if let current, current.codec == codec { return current.payloader }
    let payloader = Payloader.make(for: codec)
    current = (codec, payloader)
    return payloader
  }
}
