import Basics
import MediaIO
import PeerCore
import PeerNet
import PeerTracks
import RoomSignaling

extension Source {
  /// A stream that is received by WHEP, or from a tree or a room, and passed on without decoding.
  ///
  /// In a room it is `user`'s, or else that of whoever publishes.
  public static func stream(_ url: String, as seat: Seat, user: String? = nil) throws -> Source {
    Relaying(endpoint: try Endpoint(url, as: seat), user: user).source(at: url)
  }
}

/// Receives one stream for as long as it is wanted, again whenever it is lost.
private struct Relaying: Sendable {
  let endpoint: Endpoint
  let user: String?
  /// The job's own stream, which would go round for ever.
  var ownUser: String?

  func source(at url: String) -> Source {
    // The stream is opened from a thread of its own, which has none of this task's values.
    let (seat, lastError) = (endpoint.seat, Backoff.lastError)
    return Source(
      RemoteStream(name: withoutSecrets(url), identity: [url, seat.room, seat.tree, seat.token, user, ownUser]) {
        inbox in try await Backoff.$lastError.withValue(lastError) { try await receive(into: inbox) }
      })
  }

  private func receive(into inbox: StreamInbox) async throws {
    try await recovering(waits: inbox.waits) { works in
      try await endpoint.whileOpen { gateway in
        guard let room = gateway.room else {
          return try await pass(endpoint.streamName, from: gateway, into: inbox, works: works)
        }
        works()
        await room.watchPipeline()
        while true {
          do {
            try await pass(nextPublisher(in: room), from: gateway, into: inbox, works: works)
          } catch RoomError.streamEnded {}
        }
      }
    }
  }

  private func pass(_ name: String, from gateway: any Gateway, into inbox: StreamInbox, works: () -> Void) async throws
  {
    var plan = ConnectionPlan(tracks: [], receiving: inbox.wantedKinds, configuration: Encoding().configuration)
    plan.network = endpoint.seat.network
    try await Link.run(plan, as: .subscriber(to: name), through: gateway) { link in
      let tracks = await link.connection.remoteTracks
      let warnings = Monitor(DropWarnings(outcome: "from \(endpoint) is not passed on"))
      let warn: @Sendable (DropCounts) -> Void = { drops in
        for warning in warnings.updateQuietly({ $0.warningsOfSendersFaults(in: drops, at: .now) }) {
          Log.warning(warning)
        }
      }
      for track in tracks { _ = track.onEncodedFrame(inbox.add, dropped: warn, ending: {}) }
      try await link.connected.value
      works()
      Log.info("Receiving \(gateway.room == nil ? "" : name.quoted + " ")from \(endpoint).")
      let video = tracks.first(of: .video)
      inbox.begin(
        codecs: Dictionary(tracks.map { ($0.kind, $0.mediaCodec) }) { first, _ in first },
        sender: ({ video?.requestKeyFrame() }, { video?.limitRate(to: $0) }))
      try await Promise<Void>().value(unless: [link.lost])
    }
  }

  private func nextPublisher(in room: RoomClient) async throws -> String {
    func publisher() async -> String? {
      await room.participants.first { $0.isPublishing && (user == nil ? $0.name != ownUser : $0.name == user) }?.name
    }
    if let name = await publisher() { return name }
    Log.info("Waiting for \(user?.quoted ?? "someone") to publish in the room \(room.room.quoted).")
    for await event in room.events {
      if let ending = event.ending(of: room) { throw ending }
      if let name = await publisher() { return name }
    }
    throw CancellationError()
  }
}

extension RoomEvent {
  /// Why the client is no longer in its room, if this event means that.
  func ending(of client: RoomClient) -> (any Error)? {
    switch self {
    case .evicted: RoomError.evicted
    case .roomClosed: RoomError.roomClosed(client.room)
    case .disconnected(let error): error
    default: nil
    }
  }
}

extension Setting {
  private static let fromRoom = Setting("from-room", "NAME", "The room that a Room source is in (default: the job's)")
  private static let fromUser = Setting(
    "from-user", "NAME", "Whose stream a Room source is (default: whoever publishes)")
  private static let fromTree = Setting("from-tree", "ID", "The tree that a Tree source is (default: the job's)")
  private static let fromToken = Setting("from-token", "TEXT", "The access token for a WHEP, Room or Tree source")
  private static let fromTokenFile = Setting("from-token-file", "PATH", "Read that token from this file")

  /// For a source that is a stream at a server.
  static let relaying = [fromRoom, fromUser, fromTree, fromToken, fromTokenFile]

  fileprivate static func stream(at url: String, _ settings: Settings) throws(UsageError) -> Source {
    var seat = try Seat(unchecked: settings, role: nil)
    let ownUser = seat.user
    (seat.room, seat.tree) = (settings.text(fromRoom) ?? seat.room, settings.text(fromTree) ?? seat.tree)
    seat.user += "-relay"
    // The destinations' token must not reach another server.
    let isDestination = settings.all(.to).contains { WebURL($0)?.authority == WebURL(url)?.authority }
    seat.token = try settings.token(fromToken, orFile: fromTokenFile) ?? (isDestination ? seat.token : nil)
    guard let endpoint = try? Endpoint(url, as: seat) else {
      throw .required("A well-formed URL in place of \(withoutSecrets(url).quoted)")
    }
    try endpoint.checkTreeIsNamed(by: fromTree)
    if endpoint.kind != .room, let unused = [fromRoom, fromUser].first(where: { settings.text($0) != nil }) {
      throw .conflict("--\(unused.name)", "a source that is not a room")
    }
    return Relaying(
      endpoint: endpoint, user: settings.text(fromUser), ownUser: ownUser
    )
    .source(at: url)
  }
}

extension Settings {
  /// Nil unless the operand is the URL of a stream at a server.
  func stream(at operand: String) throws(UsageError) -> Source? {
    guard ["ws://", "wss://", "http://", "https://"].contains(where: operand.lowercased().hasPrefix) else { return nil }
    guard operands.count == 1 else { throw .conflict("The stream \(withoutSecrets(operand).quoted)", "another source") }
    return try Setting.stream(at: operand, self)
  }
}
