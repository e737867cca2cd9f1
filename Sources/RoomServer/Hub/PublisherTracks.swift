import Basics
import PeerTracks

/// Sorts the tracks that a publisher sends into streams, and forwards each.
package struct PublisherTracks: Sendable {
  /// The main stream's exist before its tracks do, so that an answer can promise to send them back.
  private let mainAudio = Forwarder(codecs: MediaCodec.all(of: .audio))
  private let mainVideo = LayeredVideo()

  package init() {}

  /// The main stream, for a publisher that wants it back.
  package var echo: [Track] { Hub.Stream(name: nil, audio: mainAudio, video: mainVideo).makeTracks() }

  /// The main stream comes first, and the others in the order of their tracks.
  package func forward(_ tracks: [RemoteTrack]) throws(HubError) -> [Hub.Stream] {
    var names: [String?] = tracks.contains { $0.streamName == nil } ? [nil] : []
    for track in tracks where !names.contains(track.streamName) { names.append(track.streamName) }
    guard !names.isEmpty else { throw .noTracks }
    guard names.count <= Hub.maxStreams else { throw .tooManyStreams(names.count) }

    return names.map { name in
      let own = tracks.filter { $0.streamName == name }
      var stream = Hub.Stream(name: name)
      if let track = own.first(of: .audio) {
        stream.audio = name == nil ? mainAudio : Forwarder(codecs: [track.mediaCodec])
        stream.audio?.forward(track)
      }
      if let mid = own.first(of: .video)?.mid {
        stream.video = name == nil ? mainVideo : LayeredVideo()
        stream.video?.forward(own.filter { $0.kind == .video && $0.mid == mid })
      }
      return stream
    }
  }
}
