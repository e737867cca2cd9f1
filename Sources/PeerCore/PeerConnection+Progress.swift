import Basics

extension PeerConnection {
  /// Of media, on all tracks.
  package var packetsReceived: Int { statistics.inbound.values.reduce(0) { $0 + $1.packetsReceived } }

  /// Figures that change for as long as the far end sends media or reports.
  package var signsOfLife: [Double] {
    let statistics = statistics
    return MediaKind.allCases.flatMap { kind in
      let received = statistics.inbound[kind].map { $0.packetsReceived + $0.reportsReceived }
      return [Double(received ?? 0), statistics.outbound[kind]?.roundTripTime?.inSeconds ?? 0]
    }
  }
}
