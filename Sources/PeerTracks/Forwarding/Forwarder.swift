import Basics
import PeerRuntime
import RTP
import Synchronization

/// Forwards a received track to its subscribers as packets, without decoding. They can subscribe before it arrives.
package final class Forwarder: TrackSource, TrackSink {
  private struct State {
    var codecs: [MediaCodec]
    var track: RemoteTrack?
    var followsSlowest = true
    var cache = PictureGroupCache()
    var hasHadVideo = false
    var warnings = DropWarnings(outcome: "of a publisher is not forwarded")
  }

  private let fanout = Fanout(batchesWithAudio: true)
  private let state: Mutex<State>

  /// `codecs` are those that the track may turn out to have.
  package init(codecs: [MediaCodec]) { state = Mutex(State(codecs: codecs)) }

  /// For an owner that passes it the track's batches, and sets the sender's limit itself.
  init(fedFrom track: RemoteTrack) {
    state = Mutex(State(codecs: [track.mediaCodec], track: track, followsSlowest: false))
  }

  package var codecs: [MediaCodec] { state.withLock { $0.codecs } }

  /// Forwards until the track ends.
  package func forward(_ track: RemoteTrack) {
    state.withLock { state in
      state.codecs = [track.mediaCodec]
      state.track = track
    }
    track.add(self)
  }

  package func receive(_ batch: PacketBatch) {
    state.withLock { state in
      if batch.codec.kind == .video {
        state.cache.add(batch)
        state.hasHadVideo = state.hasHadVideo || !batch.packets.isEmpty
        if state.followsSlowest { state.track?.limitRate(to: fanout.path.videoLimit) }
      }
      fanout.send(batch)
      guard !batch.drops.isEmpty else { return }
      for warning in state.warnings.warningsOfSendersFaults(in: batch.drops, at: .now) { Log.warning(warning) }
    }
  }

  package func finish() { forgetCachedFrames() }

  /// A late subscriber is not shown the last moments of a track that has ended or rests.
  package func forgetCachedFrames() { state.withLock { $0.cache = PictureGroupCache() } }

  package func subscribe(to codec: MediaCodec, on loop: MediaLoop, deliver: @escaping @Sendable (PacketBatch) -> Void)
    -> Subscription
  {
    subscribe(on: loop, fromCache: true, deliver: deliver)
  }

  func subscribe(on loop: MediaLoop, fromCache: Bool, deliver: @escaping @Sendable (PacketBatch) -> Void)
    -> Subscription
  {
    guard fromCache else { return fanout.subscribe(on: loop, deliver: deliver) }
    // Under the lock, so that the replay and the live packets join without a gap or an overlap.
    return state.withLock { state in
      if let replay = state.cache.replay() {
        loop.post { for batch in replay { deliver(batch) } }
      } else if state.hasHadVideo {
        // A track starts with a key frame. A request could cross that, and make a copied source encode another.
        state.track?.requestKeyFrame()
      }
      return fanout.subscribe(on: loop, deliver: deliver)
    }
  }

  package func requestKeyFrame(in codec: MediaCodec) { state.withLock { $0.track }?.requestKeyFrame() }
}
