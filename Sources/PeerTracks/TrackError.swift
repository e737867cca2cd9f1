import Basics

/// Why a track cannot be added, removed or sent. It is a struct, so that later releases can add reasons.
public struct TrackError: Error, Sendable, Equatable, CustomStringConvertible {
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

  package static let noH264Encoder = TrackError(
    "The stream is to be sent as H.264, and has no encoder for it. Set its configuration's h264 to .ffmpeg(), or its "
      + "videoCodec to .vp8.")

  package static func invalidStreamName(_ name: String) -> TrackError {
    TrackError(
      "\(name.quoted) cannot name a stream. Use 1 to \(Track.maxStreamNameLength) ASCII letters, digits and hyphens.")
  }
}
