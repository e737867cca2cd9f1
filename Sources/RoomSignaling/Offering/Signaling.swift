import Basics
import PeerRuntime

/// The signaling of one connection on which this side offers: an offer out, an answer in, and candidates both ways.
///
/// A `SignaledConnection` makes a `MediaSession` of it.
protocol Signaling: Sendable {
  /// The far end's candidates. It throws when the far end takes the connection away, and ends after `close`.
  var remoteCandidates: AsyncThrowingStream<ICECandidate, any Error> { get }
  /// Whether an offer has to carry the candidates, because the far end may take none later.
  var needsCandidatesInOffer: Bool { get }
  /// For a far end that never says that its stream has ended: how long without media means that it has.
  var maxPause: Duration? { get }

  func exchange(offer: String) async throws -> String
  /// Only after the answer.
  func send(_ candidate: ICECandidate) async throws
  /// The STUN and TURN servers that came with the answer, as `ICEServer` reads them.
  func suggestedServers() async -> [String]
  /// Returns the answer to an ICE restart, or nil if the far end has none. Then `offer` may not have been called.
  func restart(offer: @Sendable () async throws -> String) async throws -> String?
  /// Asks a far end that has no socket to lose whether it still has this connection.
  func checkSession() async -> SessionCheck
  func close() async
}

enum SessionCheck: Sendable {
  case alive, gone
  /// Asking again may help.
  case unanswered
  case unsupported
}

extension Signaling {
  var needsCandidatesInOffer: Bool { false }
  var maxPause: Duration? { nil }
  func suggestedServers() async -> [String] { [] }
  func checkSession() async -> SessionCheck { .unsupported }
  func restart(offer: @Sendable () async throws -> String) async throws -> String? { nil }
}

extension AsyncThrowingStream<ICECandidate, any Error> {
  /// For a server's candidates. Any beyond the limit that nobody has read are dropped.
  static func bounded() -> (stream: Self, continuation: Continuation) {
    makeStream(bufferingPolicy: .bufferingOldest(HeldCandidates<String>.maxCount))
  }
}
