import Basics
import Glibc

/// How media is encoded, and how much of it the far end may send.
public struct MediaConfiguration: Sendable {
  /// The bitrate that video needs grows with its area to this power.
  private static let areaExponent = 0.75

  /// Which codecs are negotiated.
  public var codecs = CodecConfiguration()
  /// What a source that can choose, such as a camera, is asked for. Frames are encoded at the size they come in.
  public var size = VideoSize(width: 640, height: 480)
  /// In frames per second.
  public var frameRate = 30.0
  /// The encoder's target, in bits per second. Nil picks what suits the size and frame rate.
  public var videoBitrate: Int?
  /// In bits per second.
  public var audioBitrate = 64_000
  /// The most that goes either way, in bits per second. The far end learns of it from the description.
  public var videoBandwidthLimit: Int?
  /// In bits per second. It is stated in the description, for the other side's audio.
  public var audioBandwidthLimit: Int?
  /// How long receivers are asked to hold the video back, at least and at most. Zero shows each frame at once.
  public var playoutDelay: ClosedRange<Duration>?
  /// Whether a stream's video is offered at a half and a quarter of its size too, as a simulcast (RFC 8853).
  public var sendsSimulcast = false
  /// Whether an answer takes every layer of a simulcast (RFC 8853), each as a track of its own.
  public var receivesSimulcast = false

  /// Opus and VP8, at 640x480 and 30 fps.
  public init() {}

  /// `size` is the source's, times `scale`.
  func videoBitrate(for size: VideoSize, scale: Double, frameRate: Double) -> Int {
    let chosen = videoBitrate.map { Int(Double($0) * pow(scale * scale, Self.areaExponent)) }
    return min(chosen ?? Self.suitedBitrate(for: size, frameRate: frameRate), videoBandwidthLimit ?? .max)
  }

  /// The lower of a path's limit and the one that is set here.
  func videoLimit(on pathLimit: Int?) -> Int? { [pathLimit, videoBandwidthLimit].compactMap { $0 }.min() }
  func audioLimit(on pathLimit: Int?) -> Int? { [pathLimit, audioBandwidthLimit].compactMap { $0 }.min() }

  /// 1 Mbit/s at 640x480 and 30 fps. Larger and faster video needs fewer bits for each pixel.
  static func suitedBitrate(for size: VideoSize, frameRate: Double) -> Int {
    let suited = 1e6 * pow(Double(size.area) / (640 * 480), areaExponent) * (frameRate / 30).squareRoot()
    return Int(suited.clamped(to: 100_000...8e6))
  }
}
