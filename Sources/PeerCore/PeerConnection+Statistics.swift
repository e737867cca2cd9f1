import Basics
import ICEAgent
import PeerNet
import PeerTracks
import RTP

extension PeerConnection {
  package var statistics: MediaStatistics {
    var statistics = connection.statistics
    statistics.route = path.route
    var encoders: [EncoderStatus?] = []
    for (index, track) in statistics.tracks.enumerated() where track.kind == .video {
      guard let codec = track.outbound?.mediaCodec else { continue }
      let encoder = bindings.tracks.first { $0.id == track.id }?.source(ofLayer: track.rid).encoderStatus(of: codec)
      statistics.tracks[index].outbound?.frameSize = encoder?.size
      statistics.tracks[index].outbound?.targetBitrate = encoder?.targetBitrate
      encoders.append(encoder)
    }
    if !encoders.isEmpty, encoders.allSatisfy({ $0?.isLimited == false }) { statistics.videoLimitedBy = nil }
    return statistics
  }

  /// The codec that each track is sent in, by the track's id. One that the far end refused is missing.
  package var sentCodecs: [String: MediaCodec] {
    Dictionary(connection.agreedStreams.filter(\.sends).map { ($0.sentTrack.id, $0.format.codec) }) { first, _ in first
    }
  }

  /// Of media, on all tracks.
  package var packetsReceived: Int {
    connection.statistics.tracks.reduce(0) { $0 + ($1.inbound?.packetsReceived ?? 0) }
  }

  /// Figures that change for as long as the far end sends media or reports.
  package var signsOfLife: [Double] {
    connection.statistics.tracks.map { track in
      track.inbound.map { Double($0.packetsReceived + $0.reportsReceived) }
        ?? track.outbound?.roundTripTime?.inSeconds ?? 0
    }
  }

  /// What the STUN server has seen of this side.
  package var mappedAddresses: [HostAndPort] { (path.newest as? ICEWithTCPFallback)?.agent.mappedAddresses ?? [] }

  /// Why this connection's sockets may not send to any of these addresses, or nil if they may.
  package func refusal(ofDatagramTo destinations: [HostAndPort]) -> String? {
    (path.newest as? ICEWithTCPFallback)?.agent.refusal(ofDatagramTo: destinations)
  }
}
