import Basics
import PeerRuntime
import RTP
import Synchronization

/// Forwards a received track to other connections, as packets, without decoding.
package final class Forwarder: TrackSource {
  private struct State {
    var codecs: [MediaCodec]
    var track: RemoteTrack?
    var cache = PictureGroupCache()
    var warnings = DropWarnings(outcome: "of a publisher is not forwarded")
  }

  private let fanout = Fanout(keepsBeat: true)
  private let state: Mutex<State>

  /// `codecs` are those that the track may turn out to have.
  package init(codecs: [MediaCodec]) { state = Mutex(State(codecs: codecs)) }

  package var codecs: [MediaCodec] { state.withLock { $0.codecs } }

  /// Forwards until the track ends.
  package func forward(_ track: RemoteTrack) {
    state.withLock { ($0.codecs, $0.track) = ([track.mediaCodec], track) }
    _ = track.onPackets { batch in
      guard let batch else { return }
      self.state.withLock { state in
        if batch.codec.kind == .video { state.cache.add(batch) }
        self.fanout.send(batch)
        guard !batch.drops.isEmpty else { return }
        for warning in state.warnings.warningsOfSendersFaults(in: batch.drops, at: .now) { Log.warning(warning) }
      }
      track.onwardLimit.withLock { $0 = self.fanout.path.videoLimit.map { max($0, Fanout.videoFloor) } }
    }
  }

  package func subscribe(to codec: MediaCodec, on loop: MediaLoop, deliver: @escaping @Sendable (PacketBatch) -> Void)
    -> Subscription
  {
    // Under the lock, so that the replay and the live packets join without a gap or an overlap.
    state.withLock { state in
      if let replay = state.cache.replay() {
        loop.post { for batch in replay { deliver(batch) } }
      } else {
        state.track?.requestKeyFrame()
      }
      return fanout.subscribe(on: loop, deliver: deliver)
    }
  }

  package func requestKeyFrame(in codec: MediaCodec) { state.withLock { $0.track }?.requestKeyFrame() }
}
