import Basics
import PeerCore
import PeerNet
import PeerRuntime
import PeerTracks
import RTP
import RoomServer
import RoomSignaling
import SDP

/// A publication into this process's hub, or a subscription out of it. Packets pass as they are, with no connection.
@ControlActor
final class LocalSession: MediaSession {
  private enum Direction { case publishing, subscribing }

  nonisolated let connected = Promise<Void>()
  nonisolated let lost = Promise<Never>()
  nonisolated let srtpProfile: String? = nil
  /// The hub ends it when the stream ends or the server stops.
  let lifetime = Lifetime()
  /// Of a publication: how many watch it, at each change. It is for one reader.
  nonisolated let viewerCounts: AsyncStream<Int>

  private let viewerCountInput: AsyncStream<Int>.Continuation
  private var videos: [LayeredVideo] = []
  private let direction: Direction
  private let listener: HostAndPort
  private var tracks: [InProcessTrack] = []
  /// By the track's id.
  private var sources: [String: any TrackSource] = [:]

  /// `ending` says why the session is lost, when that is not by `close`.
  private init(_ direction: Direction, via listener: HostAndPort, ending: @escaping () -> any Error) {
    (viewerCounts, viewerCountInput) = AsyncStream.makeStream(bufferingPolicy: .bufferingNewest(1))
    self.direction = direction
    self.listener = listener
    lifetime.onEnd {
      for track in self.tracks { track.close() }
      self.fail(ending())
    }
  }

  /// `enter` puts the feed into the hub.
  static func publishing(
    _ plan: ConnectionPlan, in room: String, via listener: HostAndPort, under grant: Grant,
    ending: @escaping () -> any Error = { ConnectionError.closedByPeer },
    enter: @ControlActor (Hub.Feed) async throws -> Void
  ) async throws -> LocalSession {
    let session = LocalSession(.publishing, via: listener, ending: ending)
    grant.limit(session.lifetime)
    return try await session.lifetime.endingOnError {
      session.add(plan.tracks, by: plan, in: room)
      let tracks = session.tracks
      let streams = try PublisherTracks().forward(tracks.map(\.track))
      session.videos = streams.compactMap(\.video)
      var feed = Hub.Feed(streams, lifetime: session.lifetime) { tracks.reduce(0) { $0 + $1.inbound.packetsReceived } }
      feed.onViewerCount = { [input = session.viewerCountInput] viewers, recorders in
        input.yield(viewers)
        for track in tracks { track.setMayWait(viewers == recorders) }
      }
      for track in tracks { track.setMayWait(true) }
      feed.channels = plan.onDataChannel.map(OwnChannels.init)
      try await enter(feed)
      await session.start()
      return session
    }
  }

  /// Receives as many of the streams that `isWanted` as the plan has room for. They flow from `start` on.
  static func subscribing(
    to publisher: Hub.Participant, _ plan: ConnectionPlan, via listener: HostAndPort, under grant: Grant,
    ending: @escaping () -> any Error = { ConnectionError.closedByPeer }, isWanted: (Hub.Stream) -> Bool = { _ in true }
  ) async throws -> LocalSession {
    let session = LocalSession(.subscribing, via: listener, ending: ending)
    grant.limit(session.lifetime)
    return try await session.lifetime.endingOnError {
      let streams = try publisher.watch(for: session.lifetime, asRecorder: plan.keepsTrueTimes).filter(isWanted)
      let room = Dictionary(plan.receivedCodecs.map { ($0.kind, plan.receivedTracksPerKind) }) { first, _ in first }
      session.add(streams.tracks(fitting: room, forRecorder: true), by: plan, in: publisher.room.name)
      guard !session.tracks.isEmpty else {
        throw SDPError.noCommonMedia(
          supported: streams.flatMap { $0.makeTracks() }.flatMap(\.source.codecs).map(\.name))
      }
      return session
    }
  }

  var receivedTracks: [RemoteTrack] { direction == .subscribing ? tracks.map(\.track) : [] }

  var sentCodecs: [String: MediaCodec] {
    guard direction == .publishing else { return [:] }
    return Dictionary(tracks.map { ($0.track.id, $0.track.mediaCodec) }) { first, _ in first }
  }

  var statistics: MediaStatistics {
    var statistics = MediaStatistics(tracks: tracks.map(statistics(of:)))
    let end = Route.End(candidateType: "host", address: listener.host, port: Int(listener.port))
    statistics.route = Route(local: end, remote: end)
    guard direction == .publishing else { return statistics }
    let videos = tracks.filter { $0.track.kind == .video }
    let limits = videos.compactMap(\.videoLimit)
    if !limits.isEmpty, limits.count == videos.count { statistics.videoLimit = limits.reduce(0, +) }
    if videos.contains(where: isHeldBack) { statistics.videoLimitedBy = .server }
    return statistics
  }

  func start() async {
    for track in tracks { track.start() }
    connected.succeed(())
  }

  /// So that the next viewer is not shown what was sent before a rest.
  func forgetCachedFrames() {
    for video in videos { video.forgetCachedFrames() }
  }

  /// Returns once the tracks have ended.
  func close() async {
    fail(ConnectionError.closed)
    lifetime.end()
    for track in tracks { try? await track.track.waitUntilEnded() }
  }

  /// A track that has no codec in common with the receiver is left out, as a negotiation would leave it.
  private func add(_ offered: [Track], by plan: ConnectionPlan, in room: String) {
    let accepted = direction == .publishing ? MediaCodec.allCases : plan.receivedCodecs
    for track in offered {
      guard let codec = track.source.codecs.first(where: accepted.contains) else { continue }
      sources[track.id] = track.source
      let label = TrackLabel(id: track.id, streamName: track.streamName)
      let mid = String(sources.count - 1)
      let rids: [String?] = track.rids.isEmpty ? [nil] : track.rids
      tracks += rids.map { rid in
        InProcessTrack(
          track.source(ofLayer: rid), codec: codec, label: label, mid: mid, rid: rid, codecs: plan.configuration.codecs,
          keepsTrueTimes: plan.keepsTrueTimes, at: Placement(inRoom: room))
      }
    }
  }

  private func statistics(of fed: InProcessTrack) -> TrackStatistics {
    TrackStatistics(
      TrackLabel(id: fed.track.id, streamName: fed.track.streamName),
      on: StreamID(mid: fed.track.mid, rid: fed.track.rid),
      outbound: direction == .publishing ? fed.outbound : nil, inbound: direction == .subscribing ? fed.inbound : nil)
  }

  /// A limit holds back a copied source, and an encoder that says so.
  private func isHeldBack(_ video: InProcessTrack) -> Bool {
    let source = sources[video.track.id]
    return video.videoLimit != nil && source?.encoderStatus(of: video.track.mediaCodec)?.isLimited != false
  }

  private func fail(_ error: any Error) {
    connected.fail(error)
    lost.fail(error)
  }
}

/// A publisher in this process gets its viewers' channels as they are.
private final class OwnChannels: ChannelHost {
  private let take: @Sendable (DataChannel) -> Void

  init(_ take: @escaping @Sendable (DataChannel) -> Void) { self.take = take }

  func accept(_ channel: DataChannel) { take(channel) }
  func welcome(_ viewer: PeerConnection, for lifetime: Lifetime) {}
}
