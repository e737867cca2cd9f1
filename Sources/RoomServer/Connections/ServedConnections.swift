import Basics
import ICEAgent
import PeerCore
import PeerRuntime
import PeerTracks
import RTP
import SDP
import Synchronization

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
  /// That a viewer may open in its connection's life.
  private static let maxChannelsOfViewer = 32

  let network: NetworkConfiguration
  /// Nil gives each connection a port of its own.
  var port: SharedPort?
  private let codecs: CodecConfiguration
  /// Each stays until its sockets are closed.
  private var open: [ObjectIdentifier: PeerConnection] = [:]
  private var isClosed = false

  init(network: NetworkConfiguration, codecs: CodecConfiguration) {
    self.network = network
    self.codecs = codecs
  }

  /// The feed is not published yet. With `echoes`, its main stream goes back on the same connection.
  func answerPublisher(offer: String, in room: String, echoes: Bool = false, under grant: Grant, pathLoss: PathLoss)
    async throws -> (
      connection: ServedConnection, feed: Hub.Feed
    )
  {
    let tracks = PublisherTracks()
    var plan = ConnectionPlan(tracks: echoes ? tracks.echo : [], receiving: [], configuration: MediaConfiguration())
    plan.room = room
    plan.receivedCodecs = MediaCodec.allCases
    plan.configuration.codecs = codecs
    plan.configuration.receivesSimulcast = true
    let relay = ChannelRelay()
    plan.dataChannels = .on
    plan.onDataChannel = { channel in Task { await relay.broadcast(channel) } }
    let lifetime = Lifetime()
    grant.limit(lifetime, after: Grant.farewellTime)
    return try await lifetime.endingOnError {
      let connection = try await answer(offer, by: plan, for: lifetime, pathLoss: pathLoss)
      let peer = connection.peer
      let (received, hasChannels) = (await peer.remoteTracks, await peer.hasDataChannels)
      guard !lifetime.hasEnded else { throw HubError.streamEnded }
      var feed = Hub.Feed(try tracks.forward(received), lifetime: lifetime) { await peer.packetsReceived }
      relay.publisher = peer
      if hasChannels { feed.channels = relay }
      return (connection, feed)
    }
  }

  /// Sends as many of the publisher's streams as the offer has sections for, out of those that `isWanted`.
  func answerViewer(
    offer: String, of publisher: Hub.Participant, under grant: Grant, pathLoss: PathLoss,
    isWanted: (Hub.Stream) -> Bool = { _ in true }
  ) async throws -> ServedConnection {
    let lifetime = Lifetime()
    grant.limit(lifetime, after: Grant.farewellTime)
    return try await lifetime.endingOnError {
      let streams = try publisher.watch(for: lifetime).filter(isWanted)
      let description = try SessionDescription(parsing: offer)
      let isRecorder = description.sections.contains { $0.headerExtensions[StreamParameters.trueTimesURI] != nil }
      let fitting = streams.tracks(fitting: Self.receivingSections(in: description), forRecorder: isRecorder)
      // If nothing fits, the negotiation's refusal names the codecs that there are.
      let tracks = fitting.isEmpty ? streams.flatMap { $0.makeTracks() } : fitting
      var plan = ConnectionPlan(tracks: tracks, receiving: [], configuration: MediaConfiguration())
      plan.room = publisher.room.name
      plan.keepsTrueTimes = true
      let channels = grant.rights.contains(.chat) ? publisher.feed?.channels : nil
      if let channels { Self.passChannels(to: channels, in: &plan) }
      var connection = try await answer(offer, by: plan, for: lifetime, pathLoss: pathLoss)
      connection.views = tracks.compactMap { $0.source as? VideoView }
      channels?.welcome(connection.peer, for: lifetime)
      return connection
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
    if let port {
      plan.makeTransport = { port.makeTransport(on: $0, onActivity: $1) }
      plan.isLite = true
    }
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

  private static func passChannels(to host: any ChannelHost, in plan: inout ConnectionPlan) {
    let opened = Atomic(0)
    plan.dataChannels = .on
    plan.onDataChannel = { [maxChannelsOfViewer] channel in
      if opened.add(1, ordering: .relaxed).newValue <= maxChannelsOfViewer { Task { await host.accept(channel) } }
    }
  }

  private static func receivingSections(in offer: SessionDescription) -> [MediaKind: Int] {
    var counts: [MediaKind: Int] = [:]
    for section in offer.sections where !section.isRejected && offer.direction(of: section).receives {
      if let kind = MediaKind(rawValue: section.media) { counts[kind, default: 0] += 1 }
    }
    return counts
  }
}
