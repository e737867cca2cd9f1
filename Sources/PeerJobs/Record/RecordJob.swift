import Basics
import MediaIO
import PeerCore
import PeerNet
import PeerTracks
import RoomSignaling

/// Which room to record, and how to keep the files. A `Recording` runs it.
public struct RecordJob: Sendable {
  /// The URL of a Room, Tree or WHEP server.
  public var url: String
  public var folder: String
  public var seat: Seat
  /// The users to record. Empty means everyone.
  public var only: [String] = []
  /// Users who are never recorded.
  public var except: [String] = []
  public var isAudioOnly = false
  /// The video codec to ask for first. Kurento transcodes a stream that is in another. Nil asks for VP8.
  public var videoCodec: Codec?
  /// Decodes the sound into WAV files, and leaves out the video.
  public var wave: WaveFormat?
  /// Starts a new file at the first key frame after this long.
  public var segment: Duration?
  /// Deletes this room's recordings when they are older, or beyond this many bytes in all.
  public var keep: Duration?
  public var maxSize: Int?
  public var duration: Duration?
  /// Whether to keep trying if the first contact with the server fails.
  public var waits = false

  public init(from url: String, to folder: String, seat: Seat) {
    (self.url, self.folder, self.seat) = (url, folder, seat)
  }

  private static let from = Setting(
    "from", "URL", "A Room or Tree server's wss:// address, or a WHEP server's https:// one")
  private static let out = Setting("out", "FOLDER", "Where the files go")
  private static let only = Setting("only", "USER", repeatable: true, "Record only this user")
  private static let except = Setting("except", "USER", repeatable: true, "Do not record this user")
  private static let segment = Setting("segment", "TIME", "Start a new file at the first key frame after this long")
  private static let keep = Setting("keep", "TIME", "Delete this room's recordings after this long, such as 7d")
  private static let maxSize = Setting(
    "max-size", "SIZE", "Delete this room's oldest recordings beyond this total, such as 50G")
  private static let videoCodec = Setting(
    "video-codec", "vp8|h264", "The codec to ask for. Name the publishers' own, or Kurento transcodes (default: vp8)")
  private static let audioOnly = Setting("audio-only", "Leave out the video")
  private static let wav = Setting("wav", "Write only the sound, as WAV")
  private static let sampleRate = Setting("sample-rate", "HZ", "For WAV (default: 48000)")
  private static let sampleWidth = Setting("sample-width", "8|16|24|32", "Bits in a WAV sample (default: 16)")
  private static let channels = Setting("channels", "1|2", "For WAV (default: 2)")

  package static let settings =
    [from, out] + Seat.settings + [
      .wait, only, except, segment, keep, maxSize, .duration, videoCodec, audioOnly, wav, sampleRate, sampleWidth,
      channels,
    ]

  package init(_ settings: Settings) throws {
    guard let url = settings.text(Self.from) else { throw UsageError.required("--from URL") }
    guard let folder = settings.text(Self.out), !folder.isEmpty else { throw UsageError.required("--out FOLDER") }

    self.init(from: url, to: folder, seat: try Seat(settings, role: "recorder"))
    (only, isAudioOnly, waits) = (settings.all(Self.only), try settings.isOn(Self.audioOnly), try settings.isOn(.wait))
    except = settings.all(Self.except)
    try ServerAddress.check([url], as: seat, publishing: false)
    if try ServerAddress(url, as: seat).namesOneStream, !(only + except).isEmpty {
      throw UsageError.conflict(only.isEmpty ? "--except" : "--only", "an address that has a single stream")
    }
    (segment, keep, duration) = (
      try settings.duration(Self.segment), try settings.duration(Self.keep), try settings.duration(.duration)
    )
    maxSize = try settings.bytes(Self.maxSize)
    let rate: Int? = try settings.read(Self.sampleRate, expecting: "hertz, from 8000 to 192000") {
      Settings.quantity($0, units: ["k": 1e3], in: 8000...192_000).map { Int($0.rounded()) }
    }
    let width: Int? = try settings.read(Self.sampleWidth, expecting: "8, 16, 24 or 32") { text in
      [8, 16, 24, 32].first { $0 == Int(text) }
    }
    let channels: Int? = try settings.read(Self.channels, expecting: "1 or 2") { text in
      [1, 2].first { $0 == Int(text) }
    }
    if try settings.isOn(Self.wav) {
      wave = WaveFormat(sampleRate: rate ?? 48_000, bitsPerSample: width ?? 16, channels: channels ?? 2)
    } else if rate ?? width ?? channels != nil {
      throw UsageError.required("--wav, which --sample-rate, --sample-width and --channels are for,")
    }
    videoCodec = try settings.choice(Self.videoCodec, among: [.vp8, .h264])
    if videoCodec != nil, !kinds.contains(.video) {
      throw UsageError.conflict("--video-codec", wave == nil ? "--audio-only" : "--wav")
    }
  }

  var kinds: Set<MediaKind> { isAudioOnly || wave != nil ? [.audio] : [.audio, .video] }

  /// The other video codec stays in the offer, for a server that only forwards.
  var plan: ConnectionPlan {
    var plan = ConnectionPlan(tracks: [], receiving: kinds, configuration: Encoding().configuration)
    plan.network = seat.network
    plan.keepsTrueTimes = true
    plan.receivedTracksPerKind = FurtherStream.maxCount + 1
    let preferred = videoCodec.map(MediaCodec.init)
    plan.receivedCodecs =
      plan.receivedCodecs.filter { $0 == preferred } + plan.receivedCodecs.filter { $0 != preferred }
    return plan
  }

  /// What manifests name, and so whose files are deleted.
  var room: String { (try? ServerAddress(url, as: seat))?.roomName ?? seat.room }

  /// Only finished files can be deleted, so a limit on age or size also limits each file.
  func options(for stream: PublishedStream) -> RecordingOptions {
    var options = RecordingOptions(folder: folder, room: room, user: stream.user, codecs: [])
    options.streamName = stream.name
    options.wave = wave
    options.maxFileDuration = (segment ?? keep.map { min($0 / 4, .seconds(3600)) }).map { max($0, .seconds(1)) }
    options.maxFileBytes = maxSize.map { $0 / 8 }
    return options
  }
}
