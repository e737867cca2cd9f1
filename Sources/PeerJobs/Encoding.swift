import Basics
import MediaIO
import PeerTracks

/// How a job's media goes out. Nil leaves a property as the source has it, or as suits it.
public struct Encoding: Sendable, Equatable {
  /// The picture is scaled to fit, and keeps its aspect. Without it, a file that is encoded keeps its size up to 720p.
  public var size: VideoSize?
  public var frameRate: Double?
  public var videoCodec: Codec?
  /// One of FFmpeg's H.264 encoders.
  public var videoEncoder: String?
  /// In bits per second.
  public var videoBitrate: Int?
  public var audioBitrate: Int?
  public var copy = CopyPolicy.auto

  public init() {}

  package static let settings: [Setting] = [.size, .fps, .videoCodec, .videoEncoder, .videoBitrate, .audioBitrate]

  package init(_ settings: Settings) throws(UsageError) {
    (size, frameRate) = (try settings.size(.size), try settings.number(.fps, in: 0.1...240))
    (videoCodec, videoEncoder) = (try settings.choice(.videoCodec, among: [.vp8, .h264]), settings.text(.videoEncoder))
    videoBitrate = try settings.bitrate(.videoBitrate, in: 30e3...50e6)
    audioBitrate = try settings.bitrate(.audioBitrate, in: 6e3...450e3)
    copy = try settings.choice(.copy, among: CopyPolicy.allCases) ?? .auto
    if videoEncoder != nil, videoCodec == .vp8 {
      throw .conflict("--video-encoder, which is for H.264,", "--video-codec vp8")
    }
    if copy == .always, let other = Self.settings.first(where: { settings.text($0) != nil }) {
      throw .conflict("--copy always", "--\(other.name)")
    }
  }

  var chosenCodec: MediaCodec? { videoEncoder == nil ? videoCodec.map(MediaCodec.init) : .h264 }

  package var sourceOptions: SourceOptions {
    var options = SourceOptions()
    (options.size, options.videoCodec, options.copy) = (size.flatMap { $0.isUsable ? $0 : nil }, chosenCodec, copy)
    options.frameRate = frameRate.flatMap { $0.isFinite ? $0.clamped(to: 0.1...240) : nil }
    options.encodingOption[.video] =
      videoBitrate != nil
      ? option("video-bitrate", swift: "Encoding.videoBitrate")
      : videoEncoder.map { _ in option("video-encoder", swift: "Encoding.videoEncoder") }
    options.encodingOption[.audio] = audioBitrate.map { _ in option("audio-bitrate", swift: "Encoding.audioBitrate") }
    return options
  }

  package var configuration: MediaConfiguration {
    var configuration = MediaConfiguration()
    (configuration.videoBitrate, configuration.h264) = (videoBitrate, .ffmpeg(encoder: videoEncoder))
    configuration.audioBitrate = audioBitrate ?? configuration.audioBitrate
    return configuration
  }

  func makeStream(for programme: Programme) throws -> LocalStream {
    LocalStream(kinds: programme.kinds, videoCodecs: try videoCodecs(for: programme), configuration: configuration)
  }

  /// The codec that costs least comes first, and the other is for a far end that lacks it.
  func videoCodecs(for programme: Programme) throws -> [MediaCodec] {
    if chosenCodec == .h264, programme.copiedVideoCodec != .h264 {
      // An encoder that cannot work is reported now, before anything is joined.
      _ = try configuration.h264?.makeEncoder(
        VideoEncoderSettings(size: configuration.size, frameRate: 30, bitrate: 1_000_000))
    }
    let only = chosenCodec ?? (copy == .always ? programme.copiedVideoCodec : nil)
    return only.map { [$0] } ?? (programme.copiedVideoCodec == .h264 ? [.h264, .vp8] : [.vp8, .h264])
  }
}
