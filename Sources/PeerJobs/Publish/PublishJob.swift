import Basics
import MediaIO
import PeerCore
import PeerNet
import RoomServer

/// What to publish, and where. A `Publication` runs it.
public struct PublishJob: Sendable {
  /// Played one after another.
  public var sources: [Source]
  /// Replaces the sources' own audio.
  public var audioFrom: Source?
  /// An ALSA device that plays everyone else in the first destination's room.
  public var speaker: String?
  /// The URL of another server for the speaker to play, such as WHEP's beside a WHIP destination.
  public var speakerFrom: String?
  /// Whether what the speaker plays is taken out of the audio of a live source. Both are then mono.
  public var removesEcho = true
  /// Sent beside the main stream, each with its source's tracks, until the main stream ends. The encoding, looping,
  /// pausing and muting hold for all. Kurento takes none.
  public var furtherStreams: [FurtherStream] = []
  /// The URLs of Room, Tree or WHIP servers. With none, the job hosts the room itself.
  public var destinations: [String]
  /// The room, the name, and how to get in.
  public var seat: Seat
  /// The codecs, size and bitrates.
  public var encoding = Encoding()
  /// Whether to start again at the end.
  public var loops = false
  /// What is taken from the sources. Any other track is left out.
  public var kinds = Set(MediaKind.allCases)
  /// Whether to keep trying if the first contact with a server fails. A connection that once worked is always retried.
  public var waits = false
  /// Whether the sources are open only while someone watches or records. Each destination has to be a server in this
  /// process.
  public var isOnDemand = false
  /// How long to send. Nil is until the sources end.
  public var duration: Duration?
  /// Gets each data channel that a viewer opens at peerd's server. Read it in a task, since it must not block.
  public var onDataChannel: (@Sendable (DataChannel) -> Void)?
  /// For the room that the job hosts.
  public var hosting = RoomServer.Configuration()
  /// Set by the publication.
  var echoCanceller: EchoCanceller?

  /// Sends the sources, one after another, to each destination. With none, it hosts the room itself.
  public init(sources: [Source], to destinations: [String] = [], seat: Seat = Seat()) {
    self.sources = sources
    self.destinations = destinations
    self.seat = seat
  }

  var playlist: Playlist {
    var options = encoding.sourceOptions
    options.kinds = kinds
    options.echoCanceller = echoCanceller
    return Playlist(sources: sources, audioFrom: audioFrom, options: options, loops: loops)
  }

  private static let loop = Setting("loop", "Start again at the end")
  private static let onDemand = Setting("on-demand", "Open the source only while someone watches or records it")
  private static let speaker = Setting("speaker", "alsa:DEVICE", "Play everyone else through this speaker")
  private static let speakerFrom = Setting("speaker-from", "URL", "Play this server instead, such as a WHEP address")
  private static let keepEcho = Setting("keep-echo", "Do not remove the speaker's echo, as with a headset")

  package static let settings = settingGroups.flatMap { $0 }
  private static let settingGroups: [[Setting]] = [
    [.to], Seat.settings, [.wait, loop, onDemand, .duration, [FurtherStream].setting, .audioFrom, .rtspTransport],
    [speaker, speakerFrom, keepEcho], Setting.relaying, [.copy, .simulcast, .playoutDelay, .noAudio, .noVideo],
    Encoding.settings, RoomServer.Configuration.hostingSettings,
  ]

  package init(_ settings: Settings) throws {
    guard !settings.operands.isEmpty else { throw UsageError.required("A source, such as a file or 'test',") }
    self.init(sources: try settings.sources(), to: settings.all(.to), seat: try Seat(settings))
    audioFrom = try settings.microphone()
    kinds = try settings.wantedKinds()
    if audioFrom != nil, !kinds.contains(.audio) { throw UsageError.conflict("--audio-from", "--no-audio") }
    waits = try settings.isOn(.wait)
    furtherStreams = try [FurtherStream](settings)
    let isRelay = (sources + furtherStreams.map(\.source)).contains(where: \.isRemote)
    try ServerAddress.check(destinations, as: seat, publishing: true, isOnlyServer: !isRelay)
    if !isRelay, let unused = Setting.relaying.first(where: { settings.text($0) != nil }) {
      throw UsageError.required("A WHEP, Room or Tree source, which --\(unused.name) is for,")
    }
    if !destinations.isEmpty,
      let hostingOnly = RoomServer.Configuration.hostingSettings.first(where: { settings.text($0) != nil })
    {
      throw UsageError.conflict("--to", "--\(hostingOnly.name)")
    }
    encoding = try Encoding(settings)
    hosting = try RoomServer.Configuration(settings)
    loops = try settings.isOn(Self.loop)
    isOnDemand = try settings.isOn(Self.onDemand)
    duration = try settings.duration(.duration)
    speaker = try settings.soundDevice(Self.speaker)
    speakerFrom = settings.text(Self.speakerFrom)
    removesEcho = try !settings.isOn(Self.keepEcho)
    if speaker == nil, speakerFrom != nil || !removesEcho {
      throw UsageError.required("--speaker alsa:DEVICE, which --speaker-from and --keep-echo are for,")
    }
    _ = try Intercom(self)
  }
}
