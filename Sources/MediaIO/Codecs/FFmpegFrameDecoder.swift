import Basics
import CFFmpeg

/// Decodes a received track through libavcodec.
final class FFmpegFrameDecoder: FrameDecoder {
  private let decoder: Decoder
  private let videoConverter = VideoConverter(VideoShape(limit: .none))
  private let audioConverter = AudioConverter()

  init(_ codec: MediaCodec) throws(FFmpegCoderError) {
    guard let decoder = Decoder(codec) else { throw .noDecoder(codec) }
    self.decoder = decoder
  }

  func decode(_ frame: EncodedFrame) throws -> [DecodedFrame] {
    var frames: [DecodedFrame] = []
    let isWhole = decoder.decode(Packet(frame.data, time: frame.captureTime)) { decoded in
      let time = Instant(nanoseconds: decoded.pointee.pts)
      switch frame.kind {
      case .audio: if let audio = audioConverter.convert(decoded, time: time) { frames.append(.audio(audio)) }
      case .video: if let video = videoConverter.convert(decoded, time: time) { frames.append(.video(video)) }
      }
    }
    guard isWhole else { throw FFmpegCoderError.undecodable(frame.mediaCodec) }
    return frames
  }
}
