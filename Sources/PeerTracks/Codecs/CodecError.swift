import Basics

package enum CodecError: DescribedError, Equatable {
  case encoderFailed(MediaCodec, reason: String)
  case decoderFailed(MediaCodec, reason: String)
  case noLibrary(MediaCodec)
  case noEncoder(MediaCodec)

  package var description: String {
    switch self {
    case .encoderFailed(let codec, let reason):
      "The \(codec.name) encoder failed (\(reason)). Try a smaller size or bitrate, or free some memory."
    case .decoderFailed(let codec, let reason):
      "A \(codec.name) frame could not be decoded (\(reason)). Check the sender's encoder."
    case .noLibrary(let codec):
      "The engine has no \(codec.name) coder of its own. Set the media configuration's codecs.library to .ffmpeg()."
    case .noEncoder(let codec):
      "There is no \(codec.name) encoder, so it can only be copied. Send a source that is \(codec.name) already, or "
        + "choose another codec."
    }
  }
}
