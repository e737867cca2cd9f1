import Basics
import PeerTracks

/// Sorts the tracks that a publisher sends into streams, and forwards each.
package struct PublisherTracks: Sendable {
  /// The main stream's exist before its tracks do, so that an answer can promise to send them back.
  private let mainForwarders: [MediaKind: Forwarder]

  package init() {
    mainForwarders = Dictionary(uniqueKeysWithValues: MediaKind.allCases.map { ($0, Self.makeForwarder(for: $0)) })
  }

  /// The main stream, for a publisher that wants it back.
  package var echo: [Track] { [Track](mainForwarders) }

  /// The main stream comes first, and the others in the order of their tracks.
  package func forward(_ tracks: [RemoteTrack]) throws(HubError) -> [Hub.Stream] {
    var names: [String?] = tracks.contains { $0.streamName == nil } ? [nil] : []
    for track in tracks where !names.contains(track.streamName) { names.append(track.streamName) }
    guard !names.isEmpty else { throw .noTracks }
    guard names.count <= Hub.maxStreams else { throw .tooManyStreams(names.count) }

    return names.map { name in
      var stream = Hub.Stream(name: name, sources: [:])
      for track in tracks where track.streamName == name && stream.sources[track.kind] == nil {
        let forwarder = (name == nil ? mainForwarders[track.kind] : nil) ?? Self.makeForwarder(for: track.kind)
        forwarder.forward(track)
        stream.sources[track.kind] = forwarder
      }
      return stream
    }
  }

  private static func makeForwarder(for kind: MediaKind) -> Forwarder {
    Forwarder(codecs: MediaCodec.all(of: kind))
  }
}
