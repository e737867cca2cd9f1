extension PeerConnection {
  /// Of media, on all tracks.
  package var packetsReceived: Int { statistics.inbound.values.reduce(0) { $0 + $1.packetsReceived } }
}
