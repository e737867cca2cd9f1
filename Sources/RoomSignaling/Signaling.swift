import Basics
import PeerRuntime

/// The signaling of one connection, whatever the protocol: an offer in, an answer out, and candidates both ways.
package protocol Signaling: Sendable {
  /// The far end's candidates. It throws when the far end takes the connection away, and ends after `close`.
  var remoteCandidates: AsyncThrowingStream<ICECandidate, any Error> { get }
  /// Whether an offer has to carry the candidates, because the far end may take none later.
  var needsCandidatesInOffer: Bool { get }
  /// For a far end that never says that its stream has ended: how long without media means that it has.
  var maxPause: Duration? { get }

  func exchange(offer: String) async throws -> String
  /// Only after the answer.
  func send(_ candidate: ICECandidate) async throws
  /// The STUN and TURN servers that came with the answer, as `--ice-server` spells them.
  func suggestedServers() async -> [String]
  /// Returns the answer to an ICE restart, or nil if the far end has none. Then `offer` may not have been called.
  func restart(offer: @Sendable () async throws -> String) async throws -> String?
  /// Asks a far end that has no socket to lose whether it still has this connection.
  func checkSession() async -> SessionCheck
  func close() async
}

package enum SessionCheck: Sendable {
  case alive, gone
  /// Asking again may help.
  case unanswered
  case unsupported
}

extension Signaling {
  package var needsCandidatesInOffer: Bool { false }
  package var maxPause: Duration? { nil }
  package func suggestedServers() async -> [String] { [] }
  package func checkSession() async -> SessionCheck { .unsupported }
  package func restart(offer: @Sendable () async throws -> String) async throws -> String? { nil }
}

package enum SignalingRole: Sendable {
  /// With `loopback` the media comes back on the same connection, which only a room can do.
  case publisher(loopback: Bool)
  /// A user's name. It means nothing where the address names a single stream.
  case subscriber(to: String)

  package static let publisher = SignalingRole.publisher(loopback: false)
}

/// An open way to a server, which gives out the signaling for any number of connections.
package protocol Gateway: Sendable {
  /// Nil where the address names a single stream.
  var room: RoomClient? { get }
  /// Whether media has to allow for Kurento's quirks.
  var isKurento: Bool { get async }

  func channel(for role: SignalingRole) async -> any Signaling
  /// Makes sure that the server is there without opening a connection, and says what was found.
  func probe() async throws -> String
}

extension Gateway {
  package var isKurento: Bool { false }
}
