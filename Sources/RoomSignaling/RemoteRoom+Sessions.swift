import Basics
import PeerCore
import PeerTracks

/// What encodes the tracks of a publication, and can be told to suit a server.
package protocol PublishedMedia: Sendable {
  func suit(_ profile: KurentoProfile) async
}

/// How jobs use a room: `body` runs with a session, which is closed whatever happens. The server's quirks are applied
/// here, and nowhere else.
///
/// `body` starts before the media path is up, so that it misses no frame. If the path turns out to need the server's own
/// ICE servers, the session fails and `body` runs again with a new one.
extension RemoteRoom {
  /// `reconnects` says that the caller publishes again after an `SPSChange`. If not, H.264 for Kurento is encoded from
  /// the start.
  package nonisolated(nonsending) func publishing<Result>(
    _ plan: ConnectionPlan, from media: some PublishedMedia, reconnects: Bool,
    _ body: nonisolated(nonsending) (any MediaSession) async throws -> Result
  ) async throws -> Result {
    var plan = suited(plan)
    guard quirks == .kurento else { return try await run(plan, opening: publish, body) }
    if let further = plan.tracks.lazy.compactMap(\.streamName).first {
      throw SessionError.oneStreamOnly(refused: further)
    }
    var profile = KurentoProfile()
    profile.encodesH264 = !reconnects
    guard let index = plan.tracks.firstIndex(where: { $0.kind == .video }) else {
      return try await run(plan, opening: publish, body)
    }
    await media.suit(profile)
    guard reconnects else { return try await run(plan, opening: publish, body) }

    let video = OneSPSSource(plan.tracks[index].source)
    plan.tracks[index].source = video
    do {
      return try await run(plan, opening: publish) { session in
        let watcher = Task {
          do { try await Promise<Void>().value(unless: [video.stopped]) } catch let change as SPSChange {
            session.lost.fail(change)
          }
        }
        defer { watcher.cancel() }
        return try await body(session)
      }
    } catch let change as SPSChange {
      profile.encodesH264 = true
      await media.suit(profile)
      throw change
    }
  }

  package nonisolated(nonsending) func subscribing<Result>(
    to stream: PublishedStream, _ plan: ConnectionPlan,
    _ body: nonisolated(nonsending) (any MediaSession) async throws -> Result
  ) async throws -> Result {
    let open: @Sendable (ConnectionPlan) async throws -> any MediaSession = { try await subscribe(to: stream, $0) }
    guard roster.isFixed else { return try await run(suited(plan), opening: open, body) }
    // With no roster to hear from, the one stream is all that shows whether the server works.
    do {
      return try await run(suited(plan), opening: open) { session in
        defer { if case .success = session.connected.result { roster.confirmed.succeed(()) } }
        Task { [roster] in roster.confirmed.succeed(try await session.connected.value) }
        return try await body(session)
      }
    } catch {
      if !Task.isCancelled { roster.lost.fail(error) }
      throw error
    }
  }

  private func suited(_ plan: ConnectionPlan) -> ConnectionPlan {
    var plan = plan
    plan.farEndIsKurento = quirks == .kurento
    guard quirks == .kurento else { return plan }
    plan.receivedTracksPerKind = 1
    for index in plan.tracks.indices where !plan.tracks[index].lowerLayers.isEmpty {
      Log.warning("Kurento takes no simulcast, so only the full size is sent.")
      plan.tracks[index].lowerLayers = []
    }
    return plan
  }

  private nonisolated(nonsending) func run<Result>(
    _ plan: ConnectionPlan, opening open: @Sendable (ConnectionPlan) async throws -> any MediaSession,
    _ body: nonisolated(nonsending) (any MediaSession) async throws -> Result
  ) async throws -> Result {
    let session = try await open(plan)
    let close: @Sendable () async -> Void = {
      await session.close()
      session.connected.fail(ConnectionError.closed)
    }
    do {
      return try await withCleanUp(close) { try await body(session) }
    } catch let blocked as NoDirectPath {
      Log.info("There is no direct path, so the STUN and TURN servers that the server names are used.")
      var plan = plan
      plan.network.servers = blocked.suggestedServers
      return try await run(plan, opening: open, body)
    }
  }
}

extension LocalStream: PublishedMedia {
  package func suit(_ profile: KurentoProfile) { follow(profile) }
}
