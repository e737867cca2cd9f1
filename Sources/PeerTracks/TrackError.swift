import Basics

/// Why a track or a frame cannot be added, removed or sent. It is a struct, so that later releases can add reasons.
public struct TrackError: DescribedError, Sendable, Equatable {
  /// What went wrong, for a person to read.
  public let description: String

  package init(_ description: String) { self.description = description }

  package static func tooManyTracks(limit: Int) -> TrackError {
    TrackError("The connection sends \(limit) tracks, which is the limit. Remove one, or open another connection.")
  }

  package static func unknownTrack(id: String) -> TrackError {
    TrackError("The connection sends no track \(id.quoted). Use the id that was returned when it was added.")
  }

  package static func missingKind(_ kind: MediaKind) -> TrackError {
    TrackError("The stream has no \(kind.rawValue). Make it with that kind, or add another.")
  }

  package static func streamHasKind(_ kind: MediaKind, streamName: String?) -> TrackError {
    let stream = streamName.map { "The stream \($0.quoted)" } ?? "The main stream"
    return TrackError(
      "\(stream) has \(kind.rawValue) already. Remove that track, or give this one another stream name.")
  }

  package static func noEncoder(_ codec: MediaCodec) -> TrackError {
    let fix = codec.encoder == nil ? "Choose another codec" : "Set its configuration's codecs.library to .ffmpeg()"
    return TrackError(
      "The stream is to be sent as \(codec.name), and has no encoder for it. \(fix), or make a stream for encoded frames."
    )
  }

  package static func wrongKind(_ codec: MediaCodec, expected kind: MediaKind) -> TrackError {
    TrackError("\(codec.name) is not a codec for \(kind.rawValue). Use \(MediaCodec.all(of: kind).names).")
  }

  package static func wrongCodec(_ codec: MediaCodec, expected: [MediaCodec]) -> TrackError {
    TrackError(
      "The frame is \(codec.name), and the stream sends \(expected.names). Make a stream for encoded \(codec.name).")
  }

  package static func invalidStreamName(_ name: String) -> TrackError {
    TrackError(
      "\(name.quoted) cannot name a stream. Use 1 to \(Track.maxStreamNameLength) ASCII letters, digits and hyphens.")
  }
}
