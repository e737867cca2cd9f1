import Basics
import MediaIO
import PeerCore
import PeerNet
import PeerRuntime
import PeerTracks
import RoomSignaling

extension Source {
  /// A stream that is received by WHEP, or from a tree or a room, and passed on without decoding.
  ///
  /// In a room it is `user`'s, or else that of whoever publishes.
  public static func stream(_ url: String, as seat: Seat, user: String? = nil) throws -> Source {
    Relaying(address: try ServerAddress(url, as: seat), user: user).source(at: url)
  }
}

/// Receives one stream for as long as it is wanted, again whenever it is lost.
private struct Relaying: Sendable {
  let address: ServerAddress
  let user: String?
  /// The job's own stream, which would go round for ever.
  var ownUser: String?

  func source(at url: String) -> Source {
    // The stream is opened from a thread of its own, which has none of this task's values.
    let lastError = Backoff.lastError
    let seat = address.seat
    let identity = [url, seat.room, seat.tree, seat.element, seat.token, seat.apiSecret, seat.apiToken, user, ownUser]
    return Source(
      RemoteStream(name: withoutSecrets(url), identity: identity) { inbox in
        try await Backoff.$lastError.withValue(lastError) { try await receive(into: inbox) }
      })
  }

  private func receive(into inbox: StreamInbox) async throws {
    try await recovering(waits: inbox.waits, clock: address.seat.clock) { markWorking in
      try await address.whileJoined(for: .receiving) { room in
        if room.roster.confirmed.result != nil { markWorking() }
        let withNextPublisher = SteadyRetries(every: .zero) { failure in
          if case RoomError.streamEnded = failure.error { room.roster.lost.result == nil } else { false }
        }
        try await retrying(withNextPublisher, clock: address.seat.clock) {
          try await pass(nextStream(in: room.roster), from: room, into: inbox, markWorking: markWorking)
        }
      }
    }
  }

  private func pass(
    _ stream: PublishedStream, from room: any RemoteRoom, into inbox: StreamInbox, markWorking: () -> Void
  ) async throws {
    var plan = ConnectionPlan(tracks: [], receiving: inbox.wantedKinds, configuration: Encoding.receivingAnyCodec)
    plan.network = address.seat.network
    try await room.subscribing(to: stream, plan) { session in
      let tracks = await session.receivedTracks
      let warnings = Monitor(DropWarnings(outcome: "from \(address) is not passed on"))
      let warn: @Sendable (DropCounts) -> Void = { drops in
        for warning in warnings.updateQuietly({ $0.warningsOfSendersFaults(in: drops, at: .now) }) {
          Log.warning(warning)
        }
      }
      for track in tracks { _ = track.onEncodedFrame(inbox.add, dropped: warn, ending: {}) }
      try await session.connect()
      markWorking()
      Log.info("Receiving \(address.origin(of: stream)).")
      let video = tracks.first(of: .video)
      inbox.begin(
        codecs: Dictionary(tracks.map { ($0.kind, $0.mediaCodec) }) { first, _ in first },
        sender: ({ video?.requestKeyFrame() }, { video?.limitRate(to: $0) }))
      try await session.waitUntilLost()
    }
  }

  /// The first stream of the first publisher who is wanted.
  @ControlActor
  private func nextStream(in roster: LiveRoster) async throws -> PublishedStream {
    try roster.lost.result?.get()
    if let stream = roster.streams(of: isWanted).first { return stream }
    Log.info("Waiting for \(user?.quoted ?? "someone") to publish in the room \(address.seat.room.quoted).")
    return try await roster.firstStream { isWanted($0.user) }
  }

  private func isWanted(_ publisher: String) -> Bool { user == nil ? publisher != ownUser : publisher == user }
}

extension Setting {
  private static let fromRoom = Setting("from-room", "NAME", "The room that a source is in (default: the job's)")
  private static let fromUser = Setting(
    "from-user", "NAME", "Whose stream in that room it is (default: whoever publishes)")
  private static let fromTree = Setting("from-tree", "ID", "The tree that a Tree source is (default: the job's)")
  private static let fromElement = Setting(
    "from-element", "ID", "The element that a Kurento Media Server source is (default: the job's)")
  private static let fromToken = Setting("from-token", "TEXT", "The access token or the PIN for a source's server")
  private static let fromTokenFile = Setting("from-token-file", "PATH", "Read that token from this file")
  private static let fromAPISecret = Setting("from-api-secret", "TEXT", "The API secret of a source's Janus server")
  private static let fromAPIToken = Setting("from-api-token", "TEXT", "The token of a source's Janus server")

  /// For a source that is a stream at a server.
  static let relaying = [
    fromRoom, fromUser, fromTree, fromElement, fromToken, fromTokenFile, fromAPISecret, fromAPIToken,
  ]

  fileprivate static func stream(at url: String, _ settings: Settings) throws(UsageError) -> Source {
    var seat = try Seat(unchecked: settings, role: nil)
    let ownUser = seat.user
    seat.room = settings.text(fromRoom) ?? seat.room
    seat.tree = settings.text(fromTree) ?? seat.tree
    let namesRoom = settings.text(fromRoom) != nil || settings.text(fromUser) != nil
    seat.element = settings.text(fromElement) ?? (namesRoom ? nil : seat.element)
    seat.user += "-relay"
    // The destinations' secrets must not reach another server.
    let destinations = settings.all(.to)
    let isDestination = destinations.contains { ServerAddress.isOneServer($0, url) }
    let isOnlyJanus = isDestination || !destinations.contains { ServerScheme(of: $0) == .janus }
    seat.token = try settings.token(fromToken, orFile: fromTokenFile) ?? (isDestination ? seat.token : nil)
    seat.apiSecret = settings.text(fromAPISecret) ?? (isOnlyJanus ? seat.apiSecret : nil)
    seat.apiToken = settings.text(fromAPIToken) ?? (isOnlyJanus ? seat.apiToken : nil)
    guard let address = try? ServerAddress(url, as: seat) else {
      throw .required("A well-formed URL in place of \(withoutSecrets(url).quoted)")
    }
    try address.checkTreeIsNamed(by: fromTree)
    if address.namesOneStream, let unused = [fromRoom, fromUser].first(where: { settings.text($0) != nil }) {
      throw .conflict("--\(unused.name)", "a source that is not a room")
    }
    return Relaying(address: address, user: settings.text(fromUser), ownUser: ownUser).source(at: url)
  }
}

extension Settings {
  /// Nil unless the operand is the URL of a stream at a server.
  func stream(at operand: String) throws(UsageError) -> Source? {
    guard ServerScheme.isWebSocket(operand) || ["http", "https"].contains(URLParts(operand).scheme) else { return nil }
    guard operands.count == 1 else { throw .conflict("The stream \(withoutSecrets(operand).quoted)", "another source") }
    return try Setting.stream(at: operand, self)
  }
}
