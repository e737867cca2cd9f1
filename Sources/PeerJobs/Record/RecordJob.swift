import Basics
import MediaIO
import PeerCore
import PeerNet
import PeerRuntime
import PeerTracks
import RoomServer
import RoomSignaling

/// Which room to record, and how to keep the files. A `Recording` runs it.
public struct RecordJob: Sendable {
  /// The URL of a Room, Tree, Janus, Kurento or WHEP server.
  public var url: String
  /// Where the files go. It is made if need be.
  public var folder: String
  /// The room, the name, and how to get in.
  public var seat: Seat
  /// The users to record. Empty means everyone.
  public var only: [String] = []
  /// Users who are never recorded.
  public var except: [String] = []
  /// Whether to leave out the video.
  public var isAudioOnly = false
  /// The video codec to ask for first. Kurento transcodes a stream that is in another. Nil asks for VP8.
  public var preferredVideoCodec: MediaCodec?
  /// `preferredVideoCodec`, for the codecs of the first release.
  public var videoCodec: Codec? {
    get { preferredVideoCodec.map(Codec.init) }
    set { preferredVideoCodec = newValue.map(MediaCodec.init) }
  }
  /// Writes one stream for the whole room, with everyone's audio mixed and their video in a grid.
  public var mixes = false
  /// Of the grid. Nil is 1280x720, at 30 frames a second.
  public var mixSize: VideoSize?
  /// For a mix. Nil is 30.
  public var mixFrameRate: Double?
  /// Decodes the audio into WAV files, and leaves out the video.
  public var wave: WaveFormat?
  /// Starts a new file at the first key frame after this long.
  public var segment: Duration?
  /// Deletes this room's recordings when they are older, or beyond this many bytes in all.
  public var keep: Duration?
  /// In bytes. The oldest recordings beyond this total are deleted.
  public var maxSize: Int?
  /// How long to record. Nil is until it is cancelled.
  public var duration: Duration?
  /// Whether to keep trying if the first contact with the server fails.
  public var waits = false
  /// Set if `url` is a source, and not a server.
  private(set) var direct: RecordedSource?
  /// Whether a user is known to send the card that stands in for a source with no signal.
  package var lacksSignal: (@ControlActor (_ user: String) -> Bool)?

  /// Records what is at `url` into a folder.
  public init(from url: String, to folder: String, seat: Seat) {
    self.url = url
    self.folder = folder
    self.seat = seat
  }

  private static let from = Setting(
    "from", "URL", "A server's address, or a source such as rtsp://camera/stream")
  private static let out = Setting("out", "FOLDER", "Where the files go")
  private static let only = Setting("only", "USER", repeatable: true, "Record only this user")
  private static let except = Setting("except", "USER", repeatable: true, "Do not record this user")
  private static let segment = Setting("segment", "TIME", "Start a new file at the first key frame after this long")
  private static let keep = Setting("keep", "TIME", "Delete this room's recordings after this long, such as 7d")
  private static let maxSize = Setting(
    "max-size", "SIZE", "Delete this room's oldest recordings beyond this total, such as 50G")
  private static let videoCodec = Setting(
    "video-codec", MediaCodec.all(of: .video).map(\.rawValue).joined(separator: "|"),
    "The codec to ask for. Name the publishers' own, or Kurento transcodes (default: vp8)")
  private static let mix = Setting("mix", "Write one file for the room: a grid with names, and the mixed sound")
  private static let size = Setting("size", "WxH", "For the mix (default: 1280x720)")
  private static let fps = Setting("fps", "N", "For the mix (default: 30)")
  private static let audioOnly = Setting("audio-only", "Leave out the video")
  private static let wav = Setting("wav", "Write only the sound, as WAV")
  private static let sampleRate = Setting("sample-rate", "HZ", "For WAV (default: 48000)")
  private static let sampleWidth = Setting("sample-width", "8|16|24|32", "Bits in a WAV sample (default: 16)")
  private static let channels = Setting("channels", "1|2", "For WAV (default: 2)")

  package static let settings =
    [from, out] + Seat.settings + [
      .wait, only, except, segment, keep, maxSize, .duration, videoCodec, mix, size, fps, audioOnly, wav,
      sampleRate, sampleWidth, channels, .rtspTransport,
    ]

  package init(_ settings: Settings) throws {
    guard let url = settings.text(Self.from) else { throw UsageError.required("--from URL") }
    guard let folder = settings.text(Self.out), !folder.isEmpty else { throw UsageError.required("--out FOLDER") }

    self.init(from: url, to: folder, seat: try Seat(settings, role: "recorder"))
    only = settings.all(Self.only)
    isAudioOnly = try settings.isOn(Self.audioOnly)
    waits = try settings.isOn(.wait)
    except = settings.all(Self.except)
    direct = try RecordedSource(url, settings)
    if direct == nil { try ServerAddress.check([url], as: seat, publishing: false) }
    if try direct != nil || ServerAddress(url, as: seat).namesOneStream, !(only + except).isEmpty {
      throw UsageError.conflict(only.isEmpty ? "--except" : "--only", "an address that has a single stream")
    }
    segment = try settings.duration(Self.segment)
    keep = try settings.duration(Self.keep)
    duration = try settings.duration(.duration)
    maxSize = try settings.bytes(Self.maxSize)
    let rate = try settings.sampleRate(Self.sampleRate)
    let width: Int? = try settings.read(Self.sampleWidth, expecting: "8, 16, 24 or 32") { text in
      [8, 16, 24, 32].first { $0 == Int(text) }
    }
    let channels = try settings.channels(Self.channels)
    if try settings.isOn(Self.wav) {
      wave = WaveFormat(sampleRate: rate ?? 48_000, bitsPerSample: width ?? 16, channels: channels ?? 2)
    } else if rate ?? width ?? channels != nil {
      throw UsageError.required("--wav, which --sample-rate, --sample-width and --channels are for,")
    }
    preferredVideoCodec = try settings.choice(Self.videoCodec, among: MediaCodec.all(of: .video))
    if preferredVideoCodec != nil, !kinds.contains(.video) {
      throw UsageError.conflict("--video-codec", wave == nil ? "--audio-only" : "--wav")
    }
    try readMix(settings)
  }

  private mutating func readMix(_ settings: Settings) throws(UsageError) {
    mixes = try settings.isOn(Self.mix)
    mixSize = try settings.size(Self.size)
    mixFrameRate = try settings.number(Self.fps, in: Encoding.frameRates)
    if mixes, direct != nil { throw .conflict("--mix", "a source that is not a server") }
    guard mixSize != nil || mixFrameRate != nil else { return }
    guard mixes else { throw .required("--mix, which --size and --fps are for,") }
    guard kinds.contains(.video) else {
      throw .conflict(mixSize == nil ? "--fps" : "--size", wave == nil ? "--audio-only" : "--wav")
    }
  }

  var kinds: Set<MediaKind> { isAudioOnly || wave != nil ? [.audio] : [.audio, .video] }

  /// Recording needs no decoder, so every codec stays in the offer, for a server that only forwards.
  var plan: ConnectionPlan {
    if mixes { return LiveStreams.plan(for: kinds, preferring: preferredVideoCodec.map { [$0] } ?? [], seat: seat) }
    var plan = ConnectionPlan(tracks: [], receiving: kinds, configuration: Encoding().configuration)
    plan.network = seat.network
    plan.keepsTrueTimes = true
    plan.receivedTracksPerKind = Hub.maxStreams
    let codecs = MediaCodec.allCases.filter { kinds.contains($0.kind) }
    plan.receivedCodecs = codecs.filter { $0 == preferredVideoCodec } + codecs.filter { $0 != preferredVideoCodec }
    return plan
  }

  /// What manifests name, and so whose files are deleted.
  var room: String { direct?.room ?? (try? ServerAddress(url, as: seat))?.roomName ?? seat.room }

  /// For the mix, and for a source's track that a file cannot hold as it is.
  func encodedCodec(of kind: MediaKind) -> MediaCodec {
    kind == .audio ? .opus : preferredVideoCodec.flatMap { $0.encoder == nil ? nil : $0 } ?? .vp8
  }

  /// What the user may have meant, if the folder's name looks like something else.
  var mistakenFolder: String? {
    let name = folder.lowercased()
    let mediaExtensions = [".mp4", ".mkv", ".webm", ".wav", ".mov", ".ts", ".flv", ".ogg", ".opus", ".mp3", ".m4a"]
    if name == "-" { return "write to standard output, as 'peerd play' does" }
    if name.hasPrefix("alsa:") { return "play to a sound device, as 'peerd play' does" }
    if name.contains("://") { return "send to a URL, as 'peerd play' does" }
    return mediaExtensions.contains(where: name.hasSuffix) ? "write a single file of that name" : nil
  }

  /// Only finished files can be deleted, so a limit on age or size also limits each file.
  func options(user: String, streamName: String? = nil) -> RecordingOptions {
    var options = RecordingOptions(folder: folder, room: room, user: user, codecs: [])
    options.streamName = streamName
    options.wave = wave
    options.maxFileDuration = (segment ?? keep.map { min($0 / 4, .seconds(3600)) }).map { max($0, .seconds(1)) }
    options.maxFileBytes = maxSize.map { $0 / 8 }
    return options
  }
}
