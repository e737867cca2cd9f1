import Basics
import Interfaces
import PeerCore
import PeerJobs
import PeerTracks

/// The methods that change the tracks of an open connection.
extension ControlMethods {
  func peerAddTrack(_ params: TrackOptions) async throws -> [PeerTrack] {
    let session = try session(params.connectionId)
    if let name = params.stream, !Track.isValid(streamName: name) {
      throw DaemonError(
        .invalidParams,
        "'stream' cannot be \(name.quoted). Use 1 to \(Track.maxStreamNameLength) letters, digits and hyphens.")
    }
    let spec = JobSpec(.publish, options: params.encoded())
    let source = try await openSource(of: daemon.confinement.readPublishJob(spec, named: spec))
    do {
      let tracks = try source.stream.tracks(streamName: params.stream)
      try await session.add(tracks, of: source, for: client)
      return tracks.map {
        PeerTrack(connectionId: session.id, trackId: $0.id, kind: TrackKind($0.kind), stream: $0.streamName)
      }
    } catch {
      await source.close()
      throw error
    }
  }

  func peerRemoveTrack(_ params: TrackReference) async throws {
    try await session(params.connectionId).removeTrack(id: params.trackId, for: client)
  }

  func peerTracks(_ params: PeerReference) async throws -> ControlAPIPeerTracksResult {
    let id = params.connectionId
    let peer = try session(id).peer
    let sent = try await peer.sentTracks(connectionID: id).map {
      PeerTrack(connectionId: id, trackId: $0.id, kind: TrackKind($0.kind), stream: $0.streamName)
    }
    let received = try await peer.remoteTracks(connectionID: id).map { PeerTrack($0, on: id) }
    return ControlAPIPeerTracksResult(sent: sent, received: received)
  }
}

extension PeerTrack {
  init(_ track: RemoteTrack, on connectionID: String) {
    self.init(
      connectionId: connectionID, trackId: track.id, kind: TrackKind(track.kind), stream: track.streamName,
      mid: track.mid)
  }
}

extension TrackKind {
  fileprivate init(_ kind: MediaKind) { self = kind == .audio ? .audio : .video }
}
