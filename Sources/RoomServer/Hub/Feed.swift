import Basics
import PeerTracks

extension Hub {
  /// All that one participant publishes. Its streams begin and end together.
  package struct Feed: Sendable {
    package let streams: [Stream]
    package let lifetime: Lifetime
    /// How many packets have come so far. It tells a publisher that is alive from one that has crashed.
    let packetCount: @Sendable () async -> Int
    let since = Instant.now
    /// Nil for a publisher that takes no data channels.
    package var channels: (any ChannelHost)?
    /// Hears each change in the number of viewers, and in how many of them are recorders in this process.
    package var onViewerCount: @Sendable (_ viewers: Int, _ recorders: Int) -> Void = { _, _ in }

    package init(_ streams: [Stream], lifetime: Lifetime, packetCount: @escaping @Sendable () async -> Int) {
      self.streams = streams
      self.lifetime = lifetime
      self.packetCount = packetCount
    }
  }

  /// At most one audio and one video track, which play together.
  package struct Stream: Sendable {
    /// Nil for the main stream.
    package let name: String?
    package var audio: Forwarder?
    package var video: LayeredVideo?

    /// For one viewer. A recorder always gets the best layer.
    package func makeTracks(forRecorder: Bool = false) -> [Track] {
      var sources: [MediaKind: any TrackSource] = [:]
      sources[.audio] = audio
      sources[.video] = video?.makeView(isPinned: forRecorder)
      return [Track](sources, streamName: name)
    }
  }
}

extension [Hub.Stream] {
  /// The tracks for a viewer that has room for so many of each kind, in the order of the streams.
  ///
  /// A stream whose video finds no room is left out whole, so that no viewer gets one camera's video with another's audio.
  package func tracks(fitting room: [MediaKind: Int], forRecorder: Bool = false) -> [Track] {
    let wantsVideo = room[.video, default: 0] > 0
    var room = room
    var chosen: [Track] = []
    for stream in self {
      if wantsVideo, stream.video != nil, room[.video] == 0 { continue }
      for track in stream.makeTracks(forRecorder: forRecorder) where room[track.kind, default: 0] > 0 {
        room[track.kind, default: 0] -= 1
        chosen.append(track)
      }
    }
    return chosen
  }
}
