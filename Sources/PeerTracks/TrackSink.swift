import RTP

/// Where a received track's packets go. `InProcessTrack` makes a received track of any other source.
///
/// A new sink of packets conforms to this. A new sink of frames calls `onEncodedFrame` or `onDecodedFrame`.
package protocol TrackSink: AnyObject, Sendable {
  /// It runs on the track's loop, and must not block.
  func receive(_ batch: PacketBatch)
  /// The track has ended.
  func finish()
}
