/// What can be learned from a VP8 frame without decoding it (RFC 6386 §9.1).
package enum VP8 {
  package static func isKeyFrame(_ frame: Span<UInt8>) -> Bool {
    frame.byte(at: 0).map { $0 & 1 == 0 } == true && frame.bigEndian(UInt16.self, at: 3) == 0x9D01
  }

  /// Only key frames state their size.
  package static func size(of frame: Span<UInt8>) -> VideoSize? {
    guard isKeyFrame(frame), let width = frame.bigEndian(UInt16.self, at: 6),
      let height = frame.bigEndian(UInt16.self, at: 8)
    else { return nil }
    return VideoSize(width: Int(width.byteSwapped & 0x3FFF), height: Int(height.byteSwapped & 0x3FFF))
  }
}

extension EncodedFrame {
  /// Nil for video, and for an Opus packet that is malformed.
  package var soundDuration: Duration? {
    mediaCodec == .opus ? Opus.length(of: data.span).map { .ticks(Int64($0), rate: AudioFrame.sampleRate) } : nil
  }
}

package enum Opus {
  /// What fits in one datagram. RTP cannot split an Opus packet.
  package static let maxPacket = 1150

  /// The samples per channel in a packet at 48 kHz, from its first bytes (RFC 6716 §3.1).
  package static func length(of packet: Span<UInt8>) -> Int? {
    guard let table = packet.byte(at: 0) else { return nil }
    let mode = Int(table >> 3)
    let frameLength = mode < 12 ? [480, 960, 1920, 2880][mode & 3] : mode < 16 ? 480 << (mode & 1) : 120 << (mode & 3)
    let frames = table & 3 == 3 ? Int((packet.byte(at: 1) ?? 0) & 0x3F) : table & 3 == 0 ? 1 : 2
    return (1...5760).contains(frames * frameLength) ? frames * frameLength : nil
  }
}
