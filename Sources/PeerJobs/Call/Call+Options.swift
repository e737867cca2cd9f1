import Basics
import PeerNet

extension Call {
  /// Where a call goes.
  public struct Options: Sendable {
    /// The server that it publishes to. With nil, it only listens.
    public var to: String?
    /// The server that it listens to. Nil is the room that it publishes in.
    public var from: String?
    /// The room, the name, and how to get in.
    public var seat: Seat
    /// Its codecs and bitrates apply.
    public var encoding = Encoding()
    /// Whether it has a video track from the start. Otherwise the first picture has it publish again.
    public var showsVideo = false
    /// How long to stay. Nil is until the call's closure returns.
    public var duration: Duration?

    /// `to` is where the call speaks, and `from` where it listens if that is another place.
    public init(to: String?, from: String? = nil, seat: Seat = Seat()) {
      self.to = to
      self.from = from
      self.seat = seat
    }
  }
}

extension Call.Options {
  private static let from = Setting("from", "URL", "The server to listen to")
  private static let showsVideo = Setting("shows-video", "Publish video from the start")

  package static let settings =
    [.to, from, showsVideo, .duration] + Seat.settings + [.videoCodec, .audioCodec, .videoBitrate, .audioBitrate]

  package init(_ settings: Settings) throws {
    self.init(to: settings.text(.to), from: settings.text(Self.from), seat: try Seat(settings, role: "bot"))
    encoding = try Encoding(settings)
    showsVideo = try settings.isOn(Self.showsVideo)
    duration = try settings.duration(.duration)
  }

  /// With a WHEP address moved from `to` to `from`, since it can only be listened to.
  func checked() throws -> Self {
    var options = self
    if let to, from == nil, try ServerAddress(to, as: seat).isReceiveOnly { (options.to, options.from) = (nil, to) }
    guard options.to ?? options.from != nil else { throw UsageError.required("An address, as 'to' or 'from',") }
    try ServerAddress.check(options.to.map { [$0] } ?? [], as: seat, publishing: true, isOnlyServer: false)
    try ServerAddress.check([options.to, options.from].compactMap { $0 }, as: seat, publishing: false)
    try encoding.checkCodecs(for: [])
    return options
  }
}
