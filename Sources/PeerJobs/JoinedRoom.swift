import Basics
import PeerCore
import PeerRuntime
import PeerTracks
import RTP
import RoomSignaling

/// A place at a server of any kind: Kurento Room, Tree or Media Server, Janus, WHIP or WHEP. The URL says which.
///
/// ```swift
/// try await JoinedRoom.join("janus+wss://example.org:8989", as: Seat(room: "1234", user: "bot")) { room in
///   let clip = try await SourceStream([.file("clip.mp4")])
///   try await room.publish(clip.stream) { _ in try await clip.play() }
/// }
/// ```
///
/// Each call holds its place while its closure runs, and gives it up whatever happens. Nothing reconnects after a loss,
/// as a `Publication` or a `Recording` does.
public struct JoinedRoom: Sendable {
  /// A publication or a subscription whose media flows.
  public struct Session: Sendable {
    /// Empty for a publication.
    public let tracks: [RemoteTrack]
    fileprivate let media: any MediaSession

    /// The connection's figures so far.
    public var statistics: MediaStatistics { get async { await media.statistics } }
  }

  private let room: any RemoteRoom
  private let seat: Seat

  /// Stays in the room while `body` runs.
  public static func join<Result>(_ url: String, as seat: Seat = Seat(), _ body: (JoinedRoom) async throws -> Result)
    async throws -> Result
  {
    try await ServerAddress(url, as: seat).whileJoined(for: .publishing) { room in
      try await body(JoinedRoom(room: room, seat: seat))
    }
  }

  /// The rooms that a server lists.
  public static func names(at url: String, as seat: Seat = Seat()) async throws -> [String] {
    try await ServerAddress(url, as: seat).rooms()
  }

  /// What the others publish. An address that leads to one stream, as WHEP's does, always lists that.
  public var streams: [PublishedStream] { get async { await room.roster.streams } }

  /// Returns the first stream that `isWanted`, as soon as there is one.
  public func firstStream(where isWanted: @escaping @Sendable (PublishedStream) -> Bool = { _ in true }) async throws
    -> PublishedStream
  {
    try await room.roster.firstStream(where: isWanted)
  }

  /// Sends the stream. `body` starts once media flows, and is cancelled if the server is lost.
  public func publish<Result: Sendable>(
    _ stream: LocalStream, _ body: @escaping @Sendable (Session) async throws -> Result
  ) async throws -> Result {
    var plan = ConnectionPlan(tracks: try stream.tracks(), receiving: [], configuration: stream.configuration)
    plan.network = seat.network
    return try await room.publishing(plan, from: stream, reconnects: false) { try await Self.run(body, in: $0) }
  }

  /// Receives a stream. Its tracks end when its publisher stops. `body` is cancelled if the server is lost.
  public func receive<Result: Sendable>(
    _ stream: PublishedStream, kinds: Set<MediaKind> = [.audio, .video],
    _ body: @escaping @Sendable (Session) async throws -> Result
  ) async throws -> Result {
    var plan = ConnectionPlan(tracks: [], receiving: kinds, configuration: Encoding.receivingAnyCodec)
    plan.network = seat.network
    return try await room.subscribing(to: stream, plan) { try await Self.run(body, in: $0) }
  }

  private static func run<Result: Sendable>(
    _ body: @escaping @Sendable (Session) async throws -> Result, in media: any MediaSession
  ) async throws -> Result {
    let session = Session(tracks: await media.receivedTracks, media: media)
    try await media.connect()
    let watch: @Sendable () async throws -> Result = {
      do { try await media.waitUntilLost() } catch RoomError.streamEnded { await media.close() }
      return try await Promise<Result>().value
    }
    return try await race([{ try await body(session) }, watch])
  }
}
