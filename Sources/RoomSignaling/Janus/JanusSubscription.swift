import Basics
import PeerCore
import PeerRuntime
import PeerTracks
import RTP
import SDP

/// One stream that is received from Janus, on a connection that it shares with others.
@ControlActor
final class JanusSubscription: MediaSession {
  nonisolated let connected = Promise<Void>()
  nonisolated let lost = Promise<Never>()
  /// Succeeds once it has its tracks.
  nonisolated let bound = Promise<Void>()
  /// Janus repeats it with each section that it gives to this subscription.
  let reference = randomToken(length: 12)
  let stream: PublishedStream
  let source: JanusFeed
  /// Those of the source's that can be received.
  let wanted: [JanusFeed.Track]
  /// Takes it off its connection.
  var onClose: (() async -> Void)?

  private var connection: PeerConnection?
  private var branches: [TrackBranch] = []
  private var lastStatistics = MediaStatistics()

  init(to stream: PublishedStream, from source: JanusFeed, receiving codecs: [MediaCodec]) throws(SDPError) {
    self.stream = stream
    self.source = source
    let ofWantedKinds = source.tracks.filter { track in codecs.contains { $0.kind == track.kind } }
    wanted = ofWantedKinds.filter { MediaCodec(sdpName: $0.codecName).map(codecs.contains) == true }
    guard !wanted.isEmpty else { throw .noCommonMedia(supported: codecs.map(\.name)) }
    for track in ofWantedKinds where !wanted.contains(track) {
      Log.warning(
        "The \(track.kind) of \(stream.user.quoted) is left out, since it is \(track.codecName.quoted). "
          + "Have the room use another codec.")
    }
  }

  /// Its tracks, as a request to subscribe or unsubscribe names them.
  var selection: JSONValue {
    .array(wanted.map { ["feed": source.id.json, "mid": .string($0.mid), "crossrefid": .string(reference)] })
  }

  var receivedTracks: [RemoteTrack] { branches.map(\.track) }
  nonisolated var sentCodecs: [String: MediaCodec] { [:] }
  var srtpProfile: String? { get async { await connection?.srtpProfile } }

  var statistics: MediaStatistics {
    get async {
      guard let shared = await connection?.statistics, lost.result == nil else { return lastStatistics }
      let tracks = receivedTracks.compactMap { track in
        shared.tracks.first { $0.mid == track.mid }.map {
          TrackStatistics(
            TrackLabel(id: track.id, streamName: track.streamName), on: StreamID(mid: track.mid), inbound: $0.inbound)
        }
      }
      lastStatistics = MediaStatistics(tracks: tracks)
      lastStatistics.route = shared.route
      return lastStatistics
    }
  }

  func bind(to tracks: [RemoteTrack], of connection: PeerConnection) {
    guard lost.result == nil else { return }
    self.connection = connection
    branches = tracks.map { TrackBranch(of: $0, as: TrackLabel(id: "\(source.id)-\($0.mid)", streamName: stream.name)) }
    bound.succeed(())
    Task { [connected] in connected.succeed(try await connection.connected.value) }
  }

  func endWithStream() { lose(to: RoomError.streamEnded(user: stream.user)) }

  /// Its tracks end at once, since Janus may give their sections to another stream.
  func lose(to error: any Error) {
    bound.fail(error)
    connected.fail(error)
    lost.fail(error)
    for branch in branches { branch.end() }
  }

  func close() async {
    _ = await statistics
    lose(to: ConnectionError.closed)
    await onClose.take()?()
  }
}
