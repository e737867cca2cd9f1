import Basics

/// Decodes one track's frames in whichever codec they come, and rides out those that are damaged.
final class TrackDecoder {
  private let h264: H264Codec?
  private var current: (codec: MediaCodec, decoder: any FrameDecoder)?
  private var needsKeyFrame = false

  init(h264: H264Codec?) { self.h264 = h264 }

  /// Nil means that decoding can go on only from a key frame.
  func decode(_ frame: EncodedFrame) -> [DecodedFrame]? {
    guard frame.isKeyFrame || !needsKeyFrame else { return nil }
    do {
      if current?.codec != frame.mediaCodec { current = (frame.mediaCodec, try makeDecoder(frame.mediaCodec)) }
      needsKeyFrame = false
      return try current?.decoder.decode(frame)
    } catch {
      Log.debug("\(error)")
      needsKeyFrame = true
      return frame.mediaCodec == .opus ? [] : nil
    }
  }

  private func makeDecoder(_ codec: MediaCodec) throws -> any FrameDecoder {
    switch codec {
    case .opus: return try OpusDecoder()
    case .vp8: return try VP8Decoder()
    case .h264:
      guard let h264 else { throw CodecError.noH264 }
      return try h264.makeDecoder()
    }
  }
}
