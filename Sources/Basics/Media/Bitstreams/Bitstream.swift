/// What can be learned from a codec's frames without decoding them. No input makes it trap.
package protocol Bitstream: SendableMetatype {
  /// Whether a decoder can start at the frame.
  static func isKeyFrame(_ frame: [UInt8]) -> Bool
  /// Nil also for a codec whose headers only FFmpeg reads.
  static func size(ofKeyFrame frame: [UInt8]) -> VideoSize?
  /// Whether the frame may be shown before one that was decoded earlier.
  static func mayBeReordered(_ frame: [UInt8]) -> Bool
  /// What the header of a file needs, if the file starts with this frame. FFmpeg calls it extra data.
  static func setup(from keyFrame: [UInt8]) -> [UInt8]

  /// The samples per channel in an audio frame. Nil if it is malformed.
  static func sampleCount(of frame: [UInt8]) -> Int?
  /// An audio frame from a container, as frames that each fit in a packet. Empty if that takes an encoder.
  static func packets(of frame: [UInt8]) -> [[UInt8]]
  /// 20 ms of it.
  static var silence: [UInt8] { get }
}

extension Bitstream {
  package static func size(ofKeyFrame frame: [UInt8]) -> VideoSize? { nil }
  package static func mayBeReordered(_ frame: [UInt8]) -> Bool { false }
  package static func setup(from keyFrame: [UInt8]) -> [UInt8] { [] }
  package static func sampleCount(of frame: [UInt8]) -> Int? { nil }
  package static func packets(of frame: [UInt8]) -> [[UInt8]] { [] }
  package static var silence: [UInt8] { [] }
}

extension EncodedFrame {
  /// Nil for video, and for audio that is malformed.
  package var audioDuration: Duration? {
    mediaCodec.bitstream.sampleCount(of: data).map { .ticks(Int64($0), rate: mediaCodec.clockRate) }
  }

  /// Audio from a container, as frames that each fit in a packet. Empty if it has to be encoded again.
  package var audioPackets: [EncodedFrame] {
    var time = captureTime
    return mediaCodec.bitstream.packets(of: data).map { data in
      let packet = EncodedFrame(mediaCodec, data: data, isKeyFrame: true, captureTime: time)
      time += packet.audioDuration ?? .zero
      return packet
    }
  }
}
