import Basics
import MediaIO
import PeerTracks

/// How a job's media goes out. Nil leaves a property as the source has it, or as suits it.
public struct Encoding: Sendable, Equatable {
  /// Video is scaled to fit, and keeps its aspect. Without it, a file that is encoded keeps its size up to 720p.
  public var size: VideoSize?
  /// The highest frame rate. Nil keeps the source's.
  public var frameRate: Double?
  /// Nil is VP8 or H.264.
  public var mediaVideoCodec: MediaCodec?
  /// Nil is Opus.
  public var audioCodec: MediaCodec?
  /// One of FFmpeg's H.264 encoders.
  public var videoEncoder: String?
  /// In bits per second.
  public var videoBitrate: Int?
  /// In bits per second. Nil is 64,000.
  public var audioBitrate: Int?
  /// Whether tracks go out as they are stored.
  public var copy = CopyPolicy.auto
  /// How long viewers are asked to hold the video back, at least and at most. Zero shows each frame at once.
  public var playoutDelay: ClosedRange<Duration>?
  /// Whether the video goes at a half and a quarter of its size too, for the server to choose among.
  public var isSimulcast = false

  /// Copies what can be copied, and otherwise keeps the source's size and rate.
  public init() {}

  package static let settings: [Setting] = [
    .size, .fps, .videoCodec, .audioCodec, .videoEncoder, .videoBitrate, .audioBitrate,
  ]
  static let frameRates = 0.1...240

  package init(_ settings: Settings) throws(UsageError) {
    size = try settings.size(.size)
    frameRate = try settings.number(.fps, in: Self.frameRates)
    mediaVideoCodec = try settings.choice(.videoCodec, among: MediaCodec.all(of: .video))
    audioCodec = try settings.choice(.audioCodec, among: MediaCodec.all(of: .audio))
    videoEncoder = settings.text(.videoEncoder)
    videoBitrate = try settings.bitrate(.videoBitrate, in: 30e3...50e6)
    audioBitrate = try settings.bitrate(.audioBitrate, in: 6e3...450e3)
    copy = try settings.choice(.copy, among: CopyPolicy.allCases) ?? .auto
    playoutDelay = try settings.playoutDelay(.playoutDelay)
    isSimulcast = try settings.isOn(.simulcast)

    if isSimulcast, copy == .always { throw .conflict("--simulcast, whose lower layers are encoded,", "--copy always") }
    if isSimulcast, isCopyOnly { throw .conflict("--simulcast", "a codec that can only be copied") }
    if videoEncoder != nil, let mediaVideoCodec, mediaVideoCodec != .h264 {
      throw .conflict("--video-encoder, which is for H.264,", "--video-codec \(mediaVideoCodec)")
    }
    if audioBitrate != nil, let audioCodec, audioCodec != .opus {
      throw .conflict("--audio-bitrate, which is for Opus,", "--audio-codec \(audioCodec)")
    }
    // A codec that can only be copied has to be named, and asks for no encoding.
    let encodingSettings = Self.settings.filter { !(isCopyOnly && $0.name == Setting.videoCodec.name) }
    if copy == .always, let other = encodingSettings.first(where: { settings.text($0) != nil }) {
      throw .conflict("--copy always", "--\(other.name)")
    }
  }

  /// Of the video.
  private var chosenCodec: MediaCodec? { videoEncoder == nil ? mediaVideoCodec : .h264 }

  private var isCopyOnly: Bool { chosenCodec.map { $0.encoder == nil } == true }

  package var sourceOptions: SourceOptions {
    var options = SourceOptions()
    options.size = size.flatMap { $0.isUsable ? $0 : nil }
    options.frameRate = frameRate.flatMap { $0.isFinite ? $0.clamped(to: Self.frameRates) : nil }
    options.videoCodec = chosenCodec
    options.audioCodec = audioCodec
    options.copy = copy
    options.encodingOption[.video] =
      videoBitrate != nil
      ? option("video-bitrate", swift: "Encoding.videoBitrate")
      : videoEncoder.map { _ in option("video-encoder", swift: "Encoding.videoEncoder") }
    options.encodingOption[.audio] = audioBitrate.map { _ in option("audio-bitrate", swift: "Encoding.audioBitrate") }
    return options
  }

  package var configuration: MediaConfiguration {
    var configuration = MediaConfiguration()
    configuration.codecs.library = .ffmpeg(encoder: videoEncoder)
    if let chosenCodec { configuration.codecs.video = chosenCodec }
    if let audioCodec { configuration.codecs.audio = audioCodec }
    configuration.videoBitrate = videoBitrate
    configuration.playoutDelay = playoutDelay
    configuration.sendsSimulcast = isSimulcast
    if let audioBitrate { configuration.audioBitrate = audioBitrate }
    return configuration
  }

  static var receivingAnyCodec: MediaConfiguration {
    var configuration = Encoding().configuration
    configuration.codecs.alsoReceived = MediaCodec.allCases
    return configuration
  }

  func makeStream(for sources: OpenSources) throws -> LocalStream {
    makeStream(kinds: sources.kinds, videoCodecs: try videoCodecs(for: sources))
  }

  func makeStream(kinds: Set<MediaKind>, videoCodecs: [MediaCodec]) -> LocalStream {
    let configuration = configuration
    let codecs = ([configuration.codecs.audio] + videoCodecs).filter { kinds.contains($0.kind) }
    return LocalStream(codecs: codecs, isEncoded: isCopyOnly, configuration: configuration)
  }

  /// The codec that costs least comes first, and the other is for a far end that lacks it.
  func videoCodecs(for sources: OpenSources) throws -> [MediaCodec] {
    try checkCodecs(for: sources.tracks)
    if let only = chosenCodec ?? (copy == .always ? sources.copiedVideoCodec : nil) { return [only] }
    let defaults = MediaCodec.all(of: .video).filter(\.isDefault)
    return defaults.filter { $0 == sources.copiedVideoCodec } + defaults.filter { $0 != sources.copiedVideoCodec }
  }

  /// For a source that has not been open yet. One that comes encoded is most likely H.264.
  func videoCodecs(guessingFor source: Source) throws -> [MediaCodec] {
    try checkCodecs(for: [])
    if let chosenCodec { return [chosenCodec] }
    let comesEncoded = source.isRemote || source.kindsWhileAbsent?.count == MediaKind.allCases.count
    return comesEncoded && copy != .never && videoBitrate == nil ? [.h264, .vp8] : [.vp8, .h264]
  }

  /// Reports an encoder that is missing or cannot work, before anything is joined.
  func checkCodecs(for tracks: [SourceSummary.Track]) throws {
    for (kind, codec) in [(MediaKind.video, mediaVideoCodec), (.audio, audioCodec)] {
      if let codec, codec.kind != kind { throw EncodingError.wrongKind(codec) }
    }
    let video = tracks.first { $0.kind == .video }
    guard let codec = chosenCodec, video?.copiedAs != codec else { return }
    if isCopyOnly {
      // A source that is not there yet may turn out to be fit.
      if let video { throw EncodingError.needsEncoder(codec, source: video.codec, reason: video.reason) }
    } else if codec.encoder == .library {
      let settings = VideoEncoderSettings(size: configuration.size, frameRate: 30, bitrate: 1_000_000)
      _ = try configuration.codecs.makeVideoEncoder(codec, settings)
    }
  }
}

extension Setting {
  static let videoCodec = Setting(
    "video-codec", choices(of: .video), "The video codec (default: H.264 if the source's can be copied, else VP8)")
  static let audioCodec = Setting("audio-codec", choices(of: .audio), "The audio codec (default: opus)")
  static let simulcast = Setting("simulcast", "Send a half and a quarter of the size too, for slow viewers")
  static let playoutDelay = Setting(
    "playout-delay", "[MIN-]MAX", "How long viewers may hold the video back, such as 0 or 100ms-2s")

  private static func choices(of kind: MediaKind) -> String {
    MediaCodec.all(of: kind).map(\.rawValue).joined(separator: "|")
  }
}

private enum EncodingError: DescribedError {
  case needsEncoder(MediaCodec, source: String, reason: String)
  case wrongKind(MediaCodec)

  var description: String {
    switch self {
    case .needsEncoder(let codec, let source, let reason):
      "There is no \(codec.name) encoder, and this \(source) video cannot be sent as it is (\(reason)). Choose another "
        + "\(option("video-codec", swift: "Encoding.mediaVideoCodec")), or a source that can be copied."
    case .wrongKind(let codec):
      "\(codec.name) is a codec for \(codec.kind.rawValue). Set Encoding's other codec property to it."
    }
  }
}
