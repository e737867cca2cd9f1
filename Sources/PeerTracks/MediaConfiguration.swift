import Basics
import Glibc

/// How media is encoded, and how much of it the far end may send.
public struct MediaConfiguration: Sendable {
  public let audioCodec = Codec.opus
  /// The codec that pictures are encoded with. H.264 needs `h264`.
  public var videoCodec = Codec.vp8
  /// What a source that can choose, such as a camera, is asked for. Pictures are encoded at the size they come in.
  public var size = VideoSize(width: 640, height: 480)
  public var frameRate = 30.0
  /// The encoder's target, in bits per second. Nil picks what suits the picture.
  public var videoBitrate: Int?
  public var audioBitrate = 64_000
  /// The most that goes either way, in bits per second. The far end learns of it from the description.
  public var videoBandwidthLimit: Int?
  public var audioBandwidthLimit: Int?
  /// The engine holds only Opus and VP8 itself. Without this, it does not negotiate H.264.
  public var h264: H264Codec?
  /// Whether an answer takes every layer of a simulcast (RFC 8853), each as a track of its own.
  public var receivesSimulcast = false

  public init() {}

  package var receivedVideoCodecs: [MediaCodec] { h264 == nil ? [.vp8] : [.vp8, .h264] }

  func videoBitrate(for size: VideoSize, frameRate: Double) -> Int {
    min(videoBitrate ?? Self.suitedBitrate(for: size, frameRate: frameRate), videoBandwidthLimit ?? .max)
  }

  /// 1 Mbit/s at 640x480 and 30 fps. Larger and faster pictures need fewer bits for each pixel.
  static func suitedBitrate(for size: VideoSize, frameRate: Double) -> Int {
    let suited = 1e6 * pow(Double(size.area) / (640 * 480), 0.75) * (frameRate / 30).squareRoot()
    return Int(suited.clamped(to: 100_000...8e6))
  }
}
