import Basics
import PeerCore
import PeerTracks
import RTP

/// A place at a server where streams are published and received, whatever its protocol. Jobs know no more than this.
///
/// How many connections it takes, and which side offers, is the adapter's business. A new protocol is a folder with a
/// type that conforms. Jobs call `publishing` and `subscribing`, which close the session and allow for `quirks`.
package protocol RemoteRoom: Sendable {
  /// Who else is there, with their streams. An address that names a single stream has a fixed roster.
  var roster: LiveRoster { get }
  var quirks: ServerQuirks { get }
  /// Whether `publish` brings the tracks back, if its plan receives anything.
  var canEcho: Bool { get }

  /// Sends the plan's tracks. It returns once the server has agreed, which may be before the media path is up.
  func publish(_ plan: ConnectionPlan) async throws -> any MediaSession

  /// Receives a stream, in the plan's `receivedCodecs`. It returns before media flows, so that no frame is missed.
  ///
  /// Where the roster is fixed, it brings the sender's further streams too, up to `receivedTracksPerKind` in all.
  func subscribe(to stream: PublishedStream, _ plan: ConnectionPlan) async throws -> any MediaSession

  /// Chat, to everyone in the room.
  func sendMessage(_ text: String) async throws

  /// For a server that extends its protocol.
  func customRequest(_ params: JSONObject) async throws -> JSONValue

  /// Makes sure that the server is there without sending media, and says what was found.
  func probe() async throws -> String

  /// Frees all that this client holds at the server. It takes a few seconds at most.
  func leave() async
}

extension RemoteRoom {
  package var quirks: ServerQuirks { .none }
  package var canEcho: Bool { false }
  package func sendMessage(_ text: String) async throws { throw SessionError.unsupported("chat") }
  package func customRequest(_ params: JSONObject) async throws -> JSONValue {
    throw SessionError.unsupported("custom requests")
  }
}

/// One publication or subscription. It need not have a connection of its own, or any.
package protocol MediaSession: Sendable {
  /// Succeeds once media can flow, and fails with the reason if it never does.
  var connected: Promise<Void> { get }
  /// Fails with the reason once the session is lost: `RoomError.streamEnded` if the publisher stopped.
  var lost: Promise<Never> { get }
  /// They end when the session is closed.
  var receivedTracks: [RemoteTrack] { get async }
  /// By the track's id. One that the server refused is missing.
  var sentCodecs: [String: MediaCodec] { get async }
  /// The last figures stay after the session has ended.
  var statistics: MediaStatistics { get async }
  /// Nil if the media is not encrypted, since it never leaves the process.
  var srtpProfile: String? { get async }

  /// Lets received media flow. Until then a session may hold it back, so that listeners on its tracks miss nothing.
  func start() async

  /// It may be called more than once.
  func close() async
}

extension MediaSession {
  package func start() async {}

  /// Returns once media can flow. Listen to the received tracks first.
  package func connect() async throws {
    await start()
    try await connected.value
  }

  /// Throws once the session is lost, or the task is cancelled.
  package func waitUntilLost() async throws { try await Promise<Void>().value(unless: [lost]) }
}

/// One of a participant's streams: at most one audio and one video track, which play together.
public struct PublishedStream: Sendable, Hashable {
  /// Who publishes it.
  public let user: String
  /// Nil is the user's main stream.
  public let name: String?

  package init(user: String, name: String? = nil) {
    self.user = user
    self.name = name
  }
}

/// What media has to allow for at a server.
package enum ServerQuirks: Sendable {
  case none
  /// It takes one track of each kind, follows no change of H.264's SPS, and its REMB dips for no reason.
  case kurento
}
