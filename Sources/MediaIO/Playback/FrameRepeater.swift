import Basics
import CFFmpeg

/// Shows a source's last frame again while the source rests, so that a viewer who joins meanwhile gets a picture.
///
/// It has a decoder of its own, since the reader's may be further on, or in use on another thread.
final class FrameRepeater {
  static let frameRate = 5.0
  static let interval = Duration.seconds(1 / frameRate)
  /// A shorter gap is only a low frame rate.
  static let minRest = Duration.milliseconds(1500)

  private static let maxFrames = 4096
  private static let maxBytes = 16 << 20
  /// Decoding a long group of pictures is spread over several calls, so that the audio does not stall.
  private static let decodingSlice = Duration.milliseconds(60)

  /// The codec of the last frame, if that was fit to copy.
  private(set) var codec: MediaCodec?
  private var decoded: VideoFrame?
  /// The frames since the last key frame that `decoder` has not had. Nil if one of them is missing.
  private var undecoded: Queue<EncodedFrame>?
  private var undecodedBytes = 0
  private var decoder: Decoder?
  private lazy var converter = VideoConverter(VideoShape(limit: .hd))

  func note(_ sample: VideoSample) {
    decoded = sample.picture
    codec = sample.original?.mediaCodec
    if sample.original?.isKeyFrame == true {
      undecoded = Queue()
      undecodedBytes = 0
      decoder = nil
    } else if sample.followsGap || undecoded?.count == Self.maxFrames || undecodedBytes > Self.maxBytes {
      undecoded = nil
    }
    guard let original = sample.original else {
      undecoded = nil
      return
    }
    undecoded?.append(original)
    undecodedBytes += original.data.count
  }

  /// Nil until the last frame has been decoded.
  func repeated() -> VideoSample? {
    if decoded == nil { decode() }
    return decoded.map { VideoSample(picture: $0, frameRate: Self.frameRate) }
  }

  private func decode() {
    guard let codec, undecoded != nil else { return }
    decoder = decoder ?? Decoder(codec)
    let deadline = Instant.now + Self.decodingSlice
    while .now < deadline, let frame = undecoded?.popFirst() {
      undecodedBytes -= frame.data.count
      decoder?.decode(Packet(frame)) {
        if undecoded?.isEmpty == true { decoded = converter.convert($0, time: .zero) }
      }
    }
  }
}
