import Basics
import PeerRuntime
import RTP
import Synchronization

/// One viewer's source of a `LayeredVideo`. It takes one subscription at a time.
package final class VideoView: TrackSource {
  private let video: LayeredVideo
  private let isPinned: Bool
  private let maxHeight = Mutex<Int?>(nil)

  init(of video: LayeredVideo, isPinned: Bool) {
    self.video = video
    self.isPinned = isPinned
  }

  package var codecs: [MediaCodec] { video.codecs }

  /// The height in pixels at which it is shown. Nil is any, and 0 stops the video.
  package func setMaxHeight(_ height: Int?) {
    maxHeight.withLock { $0 = height }
    video.change(ObjectIdentifier(self)) { $0.selector.maxHeight = height }
  }

  package func subscribe(to codec: MediaCodec, on loop: MediaLoop, deliver: @escaping @Sendable (PacketBatch) -> Void)
    -> Subscription
  {
    var selector = LayerSelector()
    selector.isPinned = isPinned
    selector.maxHeight = maxHeight.withLock { $0 }
    let output = LayerSwitch(deliver: deliver)
    video.add(ObjectIdentifier(self), selector, on: loop, to: output)
    return Subscription { path in
      self.video.change(ObjectIdentifier(self)) { viewer in
        viewer.path = path
        viewer.selector.limit = path.lastingVideoLimit
        if viewer.routed.to == .rendition { output.report(path) }
      }
    } cancel: {
      self.video.remove(ObjectIdentifier(self))
    }
  }

  package func requestKeyFrame(in codec: MediaCodec) {
    video.change(ObjectIdentifier(self)) { $0.wantsKeyFrame = true }
  }
}
