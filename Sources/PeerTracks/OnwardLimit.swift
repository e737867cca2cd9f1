// How what a stream's viewers can take gets back to whoever sends it here.

extension LocalStream {
  /// In bits per second, for the slowest connection. Nil if nothing limits it.
  package var videoLimit: Int? { video?.lanes.compactMap(\.fanout.path.videoLimit).min() }
}

extension RemoteTrack {
  /// Asks the sender, by REMB, to stay under this rate. Nil lifts the limit.
  package func limitRate(to limit: Int?) { onwardLimit.withLock { $0 = limit.map { max($0, Fanout.videoFloor) } } }
}
