import Basics
import PeerTracks

/// A track that a connection sends, or will send after the next exchange.
public struct SentTrack: Sendable, Equatable {
  /// The other side's track has the same.
  public let id: String
  /// Audio or video.
  public let kind: MediaKind
  /// Nil for the main stream.
  public let streamName: String?

  init(_ track: Track) {
    id = track.id
    kind = track.kind
    streamName = track.streamName
  }
}

/// Tracks can come and go at any time. A change reaches the other side with the next exchange, whichever side offers.
extension Peer {
  /// Tracks with one `streamName` play together, and a stream has at most one of each kind. Nil is the main stream.
  @discardableResult
  public func addTrack(_ kind: MediaKind, of stream: LocalStream, streamName: String? = nil, connectionID: String)
    async throws -> SentTrack
  {
    guard let track = try stream.tracks(streamName: streamName).first(where: { $0.kind == kind }) else {
      throw TrackError.missingKind(kind)
    }
    return try await add(track, connectionID: connectionID)
  }

  package func add(_ track: Track, connectionID: String) async throws -> SentTrack {
    try await connection(connectionID).add(track)
    return SentTrack(track)
  }

  /// It stops at once.
  public func removeTrack(id: String, connectionID: String) async throws {
    try await connection(connectionID).removeTrack(id: id)
  }

  /// One that the other side has rejected is no longer among them.
  public func sentTracks(connectionID: String) async throws -> [SentTrack] {
    try await connection(connectionID).tracks.map(SentTrack.init)
  }

  /// Those that are received now, in the order of their sections.
  public func remoteTracks(connectionID: String) async throws -> [RemoteTrack] {
    try await connection(connectionID).remoteTracks
  }

  /// Whether a track has come or gone that no exchange has covered. If so, call `makeOffer`.
  public func needsOffer(connectionID: String) async throws -> Bool { try await connection(connectionID).needsOffer }

  /// Whether an offer of this side's has no answer yet. If one of the other side's comes then, both have offered at
  /// once. One side has to ignore the offer that it gets, and the other has to answer, and then offer again.
  public func awaitsAnswer(connectionID: String) async throws -> Bool {
    try await connection(connectionID).awaitsAnswer
  }
}
