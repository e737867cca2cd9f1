import Basics
import PeerTracks

extension Hub {
  /// One stream that is being published.
  package struct StreamStatus: Sendable {
    package let room: String
    package let user: String
    /// Nil for the main stream.
    package let name: String?
    package let uptime: Duration
    /// Of any of the user's streams, recorders among them.
    package let viewers: Int
    /// Of its video.
    package let layers: [LayeredVideo.LayerStatus]
  }

  package var status: [StreamStatus] {
    roomNames.compactMap(room(named:)).flatMap(\.participants).flatMap { participant in
      participant.streams.map { stream in
        StreamStatus(
          room: participant.room.name, user: participant.name, name: stream.name,
          uptime: .now - (participant.feed?.since ?? .now), viewers: participant.viewerCount,
          layers: stream.video?.status ?? [])
      }
    }
  }
}
