import Basics
import MediaIO
import PeerCore
import PeerNet

/// What to play, and where to. A `Playback` runs it.
public struct PlayJob: Sendable {
  /// The URL of a Room, Tree, Janus, Kurento or WHEP server.
  public var url: String
  /// Where the media goes.
  public var sink: Sink
  /// The room, the name, and how to get in.
  public var seat: Seat
  /// One user is played as they are. Several are mixed, and with none everyone is.
  public var only: [String] = []
  /// Users who are never played.
  public var except: [String] = []
  /// For standard output or a named pipe.
  public var format = Sink.Format.matroska
  /// For `s16le`.
  public var audioFormat = AudioFormat.standard
  /// What is played, as far as the sink takes it.
  public var kinds = Set(MediaKind.allCases)
  /// Either one has the video encoded. Video that is encoded is otherwise 1280x720, at 30 frames a second.
  public var size: VideoSize?
  /// For video that is encoded. Nil is 30.
  public var frameRate: Double?
  /// How long to play. Nil is until it is cancelled.
  public var duration: Duration?
  /// Whether to keep trying if the first contact with the server or the sink fails, and to wait for a named pipe's next
  /// reader.
  public var waits = false

  /// Plays what is at `url` to a sink.
  public init(from url: String, to sink: Sink, seat: Seat) {
    self.url = url
    self.sink = sink
    self.seat = seat
  }

  private static let from = Setting("from", "URL", "A server's address")
  private static let to = Setting("to", "SINK", "alsa:DEVICE, -, a named pipe, or an RTMP, SRT or RTSP URL")
  private static let only = Setting("only", "USER", repeatable: true, "Play only this user (default: everyone, mixed)")
  private static let except = Setting("except", "USER", repeatable: true, "Do not play this user")
  private static let format = Setting(
    "format", Sink.Format.allCases.map(\.rawValue).joined(separator: "|"), "For a pipe (default: matroska)")
  private static let sampleRate = Setting("sample-rate", "HZ", "For s16le (default: 48000)")
  private static let channels = Setting("channels", "1|2", "For s16le (default: 2)")
  private static let size = Setting("size", "WxH", "Encode the video at this size (default for a mix: 1280x720)")
  private static let fps = Setting("fps", "N", "Encode the video at this rate (default for a mix: 30)")
  private static let noAudio = Setting(Setting.noAudio.name, "Leave out the audio")
  private static let noVideo = Setting(Setting.noVideo.name, "Leave out the video")

  package static let settings =
    [from, to, only, except, format] + Seat.settings
    + [.wait, .duration, sampleRate, channels, size, fps, noAudio, noVideo, .rtspTransport]

  package init(_ settings: Settings) throws {
    guard let url = settings.text(Self.from) else { throw UsageError.required("--from URL") }
    guard let target = settings.text(Self.to) else { throw UsageError.required("--to SINK") }
    guard let sink = Sink(target, access: try settings.streamAccess()) else {
      throw UsageError.badValue(setting: Self.to.name, value: withoutSecrets(target), expected: Sink.examples)
    }
    self.init(from: url, to: sink, seat: try Seat(settings, role: "player"))
    try ServerAddress.check([url], as: seat, publishing: false)
    only = settings.all(Self.only)
    except = settings.all(Self.except)
    if try ServerAddress(url, as: seat).namesOneStream, !(only + except).isEmpty {
      throw UsageError.conflict(only.isEmpty ? "--except" : "--only", "an address that has a single stream")
    }
    waits = try settings.isOn(.wait)
    duration = try settings.duration(.duration)
    try readFormat(settings)
  }

  private mutating func readFormat(_ settings: Settings) throws(UsageError) {
    if let format = try settings.choice(Self.format, among: Sink.Format.allCases) {
      guard sink.isPipe else { throw .conflict("--format, which is for pipes,", sink.description.quoted) }
      self.format = format
    }
    let rate = try settings.sampleRate(Self.sampleRate)
    let channels = try settings.channels(Self.channels)
    guard format == .s16le || rate ?? channels == nil else {
      throw .required("--format s16le, which --sample-rate and --channels are for,")
    }
    audioFormat = AudioFormat(rate: rate ?? audioFormat.rate, channels: channels ?? audioFormat.channels)
    kinds = try settings.wantedKinds()
    size = try settings.size(Self.size)
    frameRate = try settings.number(Self.fps, in: Encoding.frameRates)
    try check()
  }

  func check() throws(UsageError) {
    guard !playedKinds.isEmpty else {
      throw .conflict(kinds.contains(.audio) ? "--no-video" : "--no-audio", "a sink that takes nothing else")
    }
    guard playedKinds.contains(.video) || (size == nil && frameRate == nil) else {
      throw .conflict(size == nil ? "--fps" : "--size", "a sink that gets no video")
    }
    guard audioFormat.isUsable else { throw .required("An audio format of 8000 to 192000 Hz with 1 or 2 channels") }
  }

  var playedKinds: Set<MediaKind> { kinds.intersection(sink.kinds(in: format)) }

  /// Whether it plays one participant, and not a mix.
  var isSolo: Bool { only.count == 1 || (try? ServerAddress(url, as: seat))?.namesOneStream == true }

  /// Those that the sink takes. Empty if it takes raw pictures.
  var videoCodecs: [MediaCodec] { sink.videoCodecs(in: format) }

  var layout: RoomMix.Layout {
    var layout = RoomMix.Layout(size: size, frameRate: frameRate)
    layout.showsNames = !isSolo
    layout.hasConstantRate = videoCodecs.isEmpty || sink.isServer
    return layout
  }

  /// Kurento transcodes to the codec that is asked for first, which spares encoding it again here.
  var plan: ConnectionPlan { LiveStreams.plan(for: playedKinds, preferring: videoCodecs, seat: seat) }
}
