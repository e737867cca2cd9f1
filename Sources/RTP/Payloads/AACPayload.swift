import Basics

/// AAC in RTP, in the mode AAC-hbr (RFC 3640 §3.3.6).
package struct AACPayload {
  /// The samples in a frame.
  package static let frameLength: UInt32 = 1024
  /// Each frame's header has 13 bits of size, and 3 of an index that only interleaving uses.
  private static let headerBytes = 2
  private static let indexBits = 3

  /// The start of a frame that is larger than a packet.
  private var partial: (timestamp: UInt32, data: [UInt8])?

  package init() {}

  /// Returns the frames that the payload holds or completes. Nil if it is malformed.
  package mutating func frames(in payload: Span<UInt8>, timestamp: UInt32) -> [[UInt8]]? {
    let earlier = partial.take()
    guard let headerBits = payload.bigEndian(UInt16.self, at: 0) else { return nil }
    let count = Int(headerBits) / (8 * Self.headerBytes)
    var offset = (1 + count) * Self.headerBytes
    guard count > 0, offset <= payload.count else { return nil }
    var frames: [[UInt8]] = []
    for index in 1...count {
      let size = Int(payload.bigEndian(UInt16.self, at: index * Self.headerBytes) ?? 0) >> Self.indexBits
      var frame = count == 1 && earlier?.timestamp == timestamp ? earlier?.data ?? [] : []
      let part = payload.extracting(droppingFirst: offset).extracting(first: max(0, size - frame.count))
      frame.append(copying: part)
      offset += part.count
      guard frame.count == size else {
        guard count == 1, frame.count < size else { return nil }
        partial = (timestamp, frame)
        break
      }
      frames.append(frame)
    }
    return frames
  }
}
