import Basics

/// Audio or video that a connection sends, and the name that it goes by.
package struct Track: Sendable {
  package static let maxStreamNameLength = 32
  /// High, middle and low, which is the order that Janus expects.
  private static let layerIDs = ["h", "m", "l"]

  /// The far end learns it from the description.
  package let id: String
  package let kind: MediaKind
  /// Tracks with one name play together. Nil is the sender's main stream.
  package let streamName: String?
  package var source: any TrackSource
  /// Smaller versions of its video, to send beside it as a simulcast (RFC 8853). The largest comes first.
  package var lowerLayers: [any TrackSource] = []

  /// `streamName` has to be valid.
  package init(_ source: any TrackSource, kind: MediaKind, streamName: String? = nil) {
    id = "\(randomToken(length: 16))-\(kind.rawValue)"
    self.kind = kind
    self.streamName = streamName
    self.source = source
  }

  /// The ids of its layers, the track's own first. Empty without a simulcast.
  package var rids: [String] { lowerLayers.isEmpty ? [] : Array(Self.layerIDs.prefix(1 + lowerLayers.count)) }

  package func source(ofLayer rid: String?) -> any TrackSource {
    rids.dropFirst().firstIndex { $0 == rid }.map { lowerLayers[$0 - 1] } ?? source
  }

  /// A name has to fit into SDP, a URL and a file's name as it is. Room's `USER_STREAM` rules out the underscore.
  package static func isValid(streamName name: String) -> Bool {
    (1...maxStreamNameLength).contains(name.utf8.count)
      && name.allSatisfy { $0.isASCII && ($0.isLetter || $0.isNumber || $0 == "-") }
  }
}

extension [Track] {
  /// One stream's tracks, audio first.
  package init(_ sources: [MediaKind: any TrackSource], lowerLayers: [any TrackSource] = [], streamName: String? = nil)
  {
    self = MediaKind.allCases.compactMap { kind in
      var track = sources[kind].map { Track($0, kind: kind, streamName: streamName) }
      if kind == .video { track?.lowerLayers = lowerLayers }
      return track
    }
  }
}
