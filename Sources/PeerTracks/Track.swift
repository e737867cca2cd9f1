import Basics

/// Audio or video that a connection sends, and the name that it goes by.
package struct Track: Sendable {
  package static let maxStreamNameLength = 32

  /// The far end learns it from the description.
  package let id: String
  package let kind: MediaKind
  /// Tracks with one name play together. Nil is the sender's main stream.
  package let streamName: String?
  package var source: any TrackSource

  /// `streamName` has to be valid.
  package init(_ source: any TrackSource, kind: MediaKind, streamName: String? = nil) {
    id = "\(randomToken(length: 16))-\(kind.rawValue)"
    self.kind = kind
    self.streamName = streamName
    self.source = source
  }

  /// A name has to fit into SDP, a URL and a file's name as it is. Room's `USER_STREAM` rules out the underscore.
  package static func isValid(streamName name: String) -> Bool {
    (1...maxStreamNameLength).contains(name.utf8.count)
      && name.allSatisfy { $0.isASCII && ($0.isLetter || $0.isNumber || $0 == "-") }
  }
}

extension [Track] {
  /// One stream's tracks, audio first.
  package init(_ sources: [MediaKind: any TrackSource], streamName: String? = nil) {
    self = MediaKind.allCases.compactMap { kind in sources[kind].map { Track($0, kind: kind, streamName: streamName) } }
  }
}
