import Basics

enum CodecError: Error, Equatable, CustomStringConvertible {
  case encoderFailed(MediaCodec, reason: String)
  case decoderFailed(MediaCodec, reason: String)
  case noH264

  var description: String {
    switch self {
    case .encoderFailed(let codec, let reason):
      "The \(codec.name) encoder failed (\(reason)). Try a smaller size or bitrate, or free some memory."
    case .decoderFailed(let codec, let reason):
      "A \(codec.name) frame could not be decoded (\(reason)). Check the sender's encoder."
    case .noH264: "The engine has no H.264 codec. Set the media configuration's h264 to .ffmpeg()."
    }
  }
}
