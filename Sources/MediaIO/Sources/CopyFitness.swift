import Basics
import CFFmpeg

/// Whether a track's own bytes are fit to send, and why. Whether they are sent is chosen later, frame by frame.
package struct CopyFitness: Sendable {
  /// Nil if the track has to be encoded.
  package private(set) var codec: MediaCodec?
  package private(set) var reason: String
  /// The user wants the bytes whatever speaks against them, so the track is never decoded.
  private(set) var isForced = false

  private static let bFrames = "it has B-frames, which WebRTC receivers cannot reorder"

  init(unfitBecause reason: String) { self.reason = reason }

  init(audio parameters: AVCodecParameters, options: SourceOptions) {
    self.init(parameters.codec_id, options: options, obstacle: Self.obstacle(inAudio: parameters))
    // RTP has no way to carry these, so they cannot be forced.
    guard let codec else { return }
    if parameters.ch_layout.nb_channels > codec.channelCount {
      self = CopyFitness(unfitBecause: "it has more than \(codec.channelCount == 1 ? "one channel" : "two channels")")
    } else if parameters.sample_rate != codec.clockRate {
      self = CopyFitness(unfitBecause: "its sample rate is not \(codec.clockRate) Hz")
    }
  }

  init(video parameters: AVCodecParameters, frameRate: Double, shape: VideoShape, options: SourceOptions) {
    let obstacle = Self.obstacle(inVideo: parameters, frameRate: frameRate, shape: shape, options: options)
    self.init(parameters.codec_id, options: options, obstacle: obstacle)
    // A recording does not say which way is up.
    guard options.frameOrder != nil, shape.orientation == Orientation(),
      let stored = MediaCodec(ffmpegName: parameters.codec_id.name)
    else { return }
    codec = stored
    isForced = true
    reason = "a file holds it as it is"
  }

  private init(_ id: AVCodecID, options: SourceOptions, obstacle: String?) {
    guard let carried = MediaCodec(ffmpegName: id.name) else {
      reason = "WebRTC does not carry \(id.name)"
      return
    }
    let obstacle = Self.obstacle(in: options, to: carried) ?? obstacle
    if options.copy == .never {
      reason = "copying is turned off"
    } else if !carried.isDefault, !options.copiesAnyCodec, options.chosenCodec(carried.kind) != carried {
      reason = "\(id.name) is sent only if \(Self.codecOption(carried.kind)) asks for it"
    } else if options.copy == .always {
      codec = carried
      isForced = true
      reason = "\(option("copy", swift: "Encoding.copy")) always" + (obstacle.map { ", although \($0)" } ?? "")
    } else {
      codec = obstacle == nil ? carried : nil
      reason = obstacle ?? "WebRTC carries it as it is"
    }
  }

  /// Whether the options let a track in this codec be copied. A camera that can choose its format asks.
  static func isPossible(for codec: MediaCodec, options: SourceOptions) -> Bool {
    options.copy != .never && obstacle(in: options, to: codec) == nil
  }

  /// A stream need not announce its B-frames.
  mutating func noteBFrame() {
    if !isForced { self = CopyFitness(unfitBecause: Self.bFrames) }
  }

  private static func codecOption(_ kind: MediaKind) -> String {
    option("\(kind.rawValue)-codec", swift: "Encoding.\(kind.rawValue)Codec")
  }

  private static func obstacle(in options: SourceOptions, to codec: MediaCodec) -> String? {
    if let name = options.encodingOption[codec.kind] { return "\(name) applies only to encoding" }
    guard let chosen = options.chosenCodec(codec.kind), chosen != codec else { return nil }
    return "\(codecOption(codec.kind)) asks for another codec"
  }

  /// A receiver never sees Opus's header (RFC 7845 §5.1), so all that it says has to be the default.
  private static func obstacle(inAudio parameters: AVCodecParameters) -> String? {
    guard parameters.codec_id == AV_CODEC_ID_OPUS else { return nil }
    let header = parameters.extraBytes
    if header.span.bigEndian(UInt16.self, at: 16) ?? 0 != 0 { return "its header asks for a change of volume" }
    if header.span.byte(at: 19) ?? 1 > 1 { return "its channels are separate streams" }
    return nil
  }

  private static func obstacle(
    inVideo parameters: AVCodecParameters, frameRate: Double, shape: VideoShape, options: SourceOptions
  ) -> String? {
    if let size = options.size, size != parameters.size {
      return "\(option("size", swift: "Encoding.size")) asks for another size"
    }
    if let maxRate = options.frameRate, maxRate < frameRate - 0.5 {
      return "\(option("fps", swift: "Encoding.frameRate")) asks for a lower rate"
    }
    if parameters.video_delay > 0 { return bFrames }
    let plainFormats = [AV_PIX_FMT_YUV420P, AV_PIX_FMT_YUVJ420P, AV_PIX_FMT_NONE].map(\.rawValue)
    let isAboveHighProfile =
      parameters.codec_id == AV_CODEC_ID_H264 && parameters.profile > 0
      && parameters.profile & 0xFF > SHIM_PROFILE_H264_HIGH
    if !plainFormats.contains(parameters.format) || isAboveHighProfile { return "it is not 8-bit 4:2:0" }
    if parameters.field_order.rawValue > AV_FIELD_PROGRESSIVE.rawValue { return "it is interlaced" }
    if shape.orientation != Orientation() { return "it has to be turned upright" }
    if abs(shape.pixelAspect - 1) > 0.01 { return "its pixels are not square" }
    return nil
  }
}
