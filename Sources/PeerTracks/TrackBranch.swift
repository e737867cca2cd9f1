import RTP

/// A received track under another label, which can end before the original does.
///
/// It is for a connection that several streams share, and whose sections pass from one sender to the next.
package struct TrackBranch: Sendable {
  private final class Link: TrackSink {
    let branch: RemoteTrack

    init(to branch: RemoteTrack) { self.branch = branch }

    func receive(_ batch: PacketBatch) { branch.deliver(batch) }
    func finish() { branch.end() }
  }

  package let track: RemoteTrack
  private let link: Subscription

  package init(of original: RemoteTrack, as label: TrackLabel) {
    track = RemoteTrack(label, on: StreamID(mid: original.mid), codec: original.mediaCodec, codecs: original.coders) {
      [weak original] in original?.requestKeyFrame()
    }
    link = original.add(Link(to: track))
  }

  package func end() {
    link.cancel()
    track.end()
  }
}
