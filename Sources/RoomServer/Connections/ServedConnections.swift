import Basics
import ICEAgent
import PeerCore
import PeerRuntime
import PeerTracks
import SDP

/// Answers the offers of publishers and viewers, and keeps count of the server's connections.
@ControlActor
final class ServedConnections {
  /// What happens when a connection's path dies.
  enum PathLoss {
    case ends
    /// For a protocol that can restart ICE.
    case awaitsRestart
  }

  private static let maxConnections = 4096

  let network: NetworkConfiguration
  /// Each stays until its sockets are closed.
  private var open: [ObjectIdentifier: PeerConnection] = [:]
  private var isClosed = false

  init(network: NetworkConfiguration) { self.network = network }

  /// The feed is not published yet. With `echoes`, its main stream goes back on the same connection.
  func answerPublisher(offer: String, echoes: Bool = false, pathLoss: PathLoss) async throws -> (
    connection: ServedConnection, feed: Hub.Feed
  ) {
    let tracks = PublisherTracks()
    var plan = ConnectionPlan(tracks: echoes ? tracks.echo : [], receiving: [], configuration: MediaConfiguration())
    plan.receivedCodecs = MediaCodec.allCases
    let lifetime = Lifetime()
    return try await lifetime.endingOnError {
      let connection = try await answer(offer, by: plan, for: lifetime, pathLoss: pathLoss)
      let peer = connection.peer
      let received = await peer.remoteTracks
      guard !lifetime.hasEnded else { throw HubError.streamEnded }
      let feed = Hub.Feed(try tracks.forward(received), lifetime: lifetime) { await peer.packetsReceived }
      return (connection, feed)
    }
  }

  /// Sends as many of the publisher's streams as the offer has sections for, out of those that `isWanted`.
  func answerViewer(
    offer: String, of publisher: Hub.Participant, pathLoss: PathLoss,
    isWanted: (Hub.Stream) -> Bool = { _ in true }
  ) async throws -> ServedConnection {
    let lifetime = Lifetime()
    return try await lifetime.endingOnError {
      let streams = try publisher.watch(for: lifetime).filter(isWanted)
      let fitting = streams.tracks(fitting: try Self.receivingSections(in: offer))
      // If nothing fits, the negotiation's refusal names the codecs that there are.
      let tracks = fitting.isEmpty ? streams.flatMap { $0.makeTracks() } : fitting
      var plan = ConnectionPlan(tracks: tracks, receiving: [], configuration: MediaConfiguration())
      plan.keepsTrueTimes = true
      return try await answer(offer, by: plan, for: lifetime, pathLoss: pathLoss)
    }
  }

  /// Returns once their sockets are closed.
  func closeAll() async {
    isClosed = true
    for peer in open.values { await peer.close() }
  }

  private func answer(_ offer: String, by plan: ConnectionPlan, for lifetime: Lifetime, pathLoss: PathLoss) async throws
    -> ServedConnection
  {
    guard !isClosed else { throw ConnectionError.closed }
    guard open.count < Self.maxConnections else { throw ConnectionError.tooManyConnections(limit: Self.maxConnections) }
    var plan = plan
    plan.network = network
    let peer = PeerConnection(plan)
    open[ObjectIdentifier(peer)] = peer
    lifetime.onEnd { self.close(peer) }
    Task {
      for await _ in peer.pathLosses where pathLoss == .ends { break }
      if case .failure(let error) = peer.ended.result, !lifetime.hasEnded { Log.debug("\(error)") }
      lifetime.end()
    }
    let answer = try await peer.answer(offer: offer)
    guard !lifetime.hasEnded else { throw HubError.streamEnded }
    return ServedConnection(peer: peer, lifetime: lifetime, answer: answer)
  }

  private func close(_ peer: PeerConnection) {
    Task {
      await peer.close()
      open[ObjectIdentifier(peer)] = nil
    }
  }

  private static func receivingSections(in text: String) throws(SDPError) -> [MediaKind: Int] {
    let offer = try SessionDescription(parsing: text)
    var counts: [MediaKind: Int] = [:]
    for section in offer.sections where !section.isRejected && offer.direction(of: section).receives {
      if let kind = MediaKind(rawValue: section.media) { counts[kind, default: 0] += 1 }
    }
    return counts
  }
}
