import Basics
import PeerTracks
import RTP

/// Ties a connection's streams to tracks: a subscription for each that it sends, and a `RemoteTrack` for each that it
/// receives. It is used only on its loop.
final class TrackBindings {
  private struct Sending {
    let ssrc: UInt32
    let codec: MediaCodec
    let source: any TrackSource
    let subscription: Subscription
  }

  private struct Receiving {
    let stream: StreamParameters
    let id: StreamID
    let track: RemoteTrack
  }

  /// What the connection's user wants to send.
  var tracks: [Track]
  private var sending: [Sending] = []
  private var receiving: [Receiving] = []

  init(tracks: [Track]) { self.tracks = tracks }

  var remoteTracks: [RemoteTrack] { receiving.map(\.track) }

  /// The most video that those who get it from here can take, in all. Nil if any of it has no limit.
  var onwardVideoLimit: Int? {
    var total = 0
    for entry in receiving where entry.track.kind == .video {
      guard let limit = entry.track.onwardLimit.withLock({ $0 }) else { return nil }
      total += limit
    }
    return total
  }

  /// Cancels the subscriptions that are not for `streams`, and makes one for each stream that is new.
  func send(_ streams: [StreamParameters], subscribe: (any TrackSource, MediaCodec, _ ssrc: UInt32) -> Subscription) {
    func isBound(_ stream: StreamParameters, by entry: Sending) -> Bool {
      stream.localSSRC == entry.ssrc && stream.format.codec == entry.codec
    }
    sending.removeAll { entry in
      let isOver = !streams.contains { isBound($0, by: entry) }
      if isOver { entry.subscription.cancel() }
      return isOver
    }
    for stream in streams where !sending.contains(where: { isBound(stream, by: $0) }) {
      guard let source = tracks.first(where: { $0.id == stream.sentTrack.id })?.source(ofLayer: stream.id.rid) else {
        continue
      }
      let ssrc = stream.localSSRC
      let subscription = subscribe(source, stream.format.codec, ssrc)
      sending.append(Sending(ssrc: ssrc, codec: stream.format.codec, source: source, subscription: subscription))
    }
  }

  /// Ends the tracks that are not among `streams`, and makes one for each stream that is new.
  func receive(_ streams: [StreamParameters], makeTrack: (StreamParameters) -> RemoteTrack) {
    for entry in receiving where !streams.contains(where: { $0.continuesReceiving(entry.stream) }) { entry.track.end() }
    receiving = streams.map { stream in
      receiving.first { stream.continuesReceiving($0.stream) }
        ?? Receiving(stream: stream, id: stream.id, track: makeTrack(stream))
    }
  }

  func handle(_ event: RTPSession.Event) {
    switch event {
    case .received(let batch, let id):
      for index in receiving.indices where receiving[index].id == id { receiving[index].track.deliver(batch) }
    case .pathChanged(let report, let ssrc):
      sending.first { $0.ssrc == ssrc }?.subscription.report(report)
    case .keyFrameRequested(let ssrc):
      if let entry = sending.first(where: { $0.ssrc == ssrc }) { entry.source.requestKeyFrame(in: entry.codec) }
    }
  }
}
