import Basics
import MediaIO
import PeerTracks

extension Recorder {
  /// Writes one sender's tracks from now on.
  package convenience init(
    _ tracks: [RemoteTrack], options: RecordingOptions, report: @escaping @Sendable (Recording.Event) -> Void
  ) {
    self.init(options) { event in
      switch event {
      case .opened(let path): report(.opened(path: path, user: options.user))
      case .closed(let path, let manifest):
        report(.closed(path: path, user: options.user, duration: manifest.duration, bytes: manifest.byteCount ?? 0))
      case .needsKeyFrame: for track in tracks { track.requestKeyFrame() }
      case .dropped: break
      }
    }
    for track in tracks { _ = track.onEncodedFrame(add, dropped: count, ending: {}) }
  }
}
