import Basics

/// Decodes one track's frames in whichever codec they come, and skips those that are damaged.
final class TrackDecoder {
  private let codecs: CodecConfiguration
  private var current: (codec: MediaCodec, decoder: any FrameDecoder)?
  private var needsKeyFrame = false
  private var hasWarned = false

  init(codecs: CodecConfiguration) { self.codecs = codecs }

  /// Nil means that decoding can go on only from a key frame.
  func decode(_ frame: EncodedFrame) -> [DecodedFrame]? {
    guard frame.isKeyFrame || !needsKeyFrame else { return nil }
    guard let decoder = decoder(for: frame.mediaCodec) else { return [] }
    do {
      needsKeyFrame = false
      return try decoder.decode(frame)
    } catch {
      Log.debug("\(error)")
      needsKeyFrame = true
      return frame.kind == .audio ? [] : nil
    }
  }

  private func decoder(for codec: MediaCodec) -> (any FrameDecoder)? {
    if current?.codec == codec { return current?.decoder }
    do {
      current = (codec, try codecs.makeDecoder(codec))
      return current?.decoder
    } catch {
      if !hasWarned { Log.warning("\(error)") }
      hasWarned = true
      return nil
    }
  }
}
