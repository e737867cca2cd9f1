import Basics
import PeerCore
import RoomSignaling

/// A connection joined to its signaling, with this side as the offerer.
struct Link: Sendable {
  let connection: PeerConnection
  /// Fails with the reason if the connection never comes up.
  let connected = Promise<Void>()
  /// Fails with the reason once the connection or its signaling is lost.
  let lost = Promise<Never>()

  /// Negotiates, runs `body`, and closes both. `body` starts before the media path is up, so that it misses no frame.
  static func run<Result>(_ plan: ConnectionPlan, over signaling: any Signaling, _ body: (Link) async throws -> Result)
    async throws -> Result
  {
    let link = Link(connection: PeerConnection(plan))
    let incoming = Task { await link.receiveCandidates(from: signaling) }
    defer { incoming.cancel() }
    let close: @Sendable () async -> Void = {
      await link.connection.close()
      await signaling.close()
    }
    return try await withCleanUp(close) {
      try await link.connection.acceptAnswer(signaling.exchange(offer: link.connection.makeOffer()))
      Task { await link.follow(sendingCandidatesTo: signaling) }
      return try await body(link)
    }
  }

  private func receiveCandidates(from signaling: any Signaling) async {
    do {
      for try await candidate in signaling.remoteCandidates {
        do { try await connection.add(candidate) } catch { Log.debug("\(error)") }
      }
    } catch {
      fail(error)
    }
  }

  private func follow(sendingCandidatesTo signaling: any Signaling) async {
    for await event in connection.events {
      switch event {
      case .candidate(let candidate):
        Task { do { try await signaling.send(candidate) } catch { Log.debug("\(error)") } }
      case .state(.connected): connected.succeed(())
      case .state(.failed(let error)): fail(error)
      case .state(.disconnected): fail(ConnectionError.pathLost)
      case .state(.closed):
        // The server's reason, such as an eviction, travels by another way and may be a moment behind.
        try? await Task.sleep(for: .milliseconds(200))
        fail(ConnectionError.closedByPeer)
      default: break
      }
    }
  }

  private func fail(_ error: any Error) {
    connected.fail(error)
    lost.fail(error)
  }
}
