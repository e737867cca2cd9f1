import Basics

/// The lost video that a limited path has yet to make up for. When a link narrows at once, that can be so much that a
/// key frame ends the freeze sooner than repairs would.
struct RepairDebt {
  /// In seconds of the path's whole rate. A key frame takes half as long.
  private static let maxDebt = 0.4

  private var bits = 0.0
  private var lastUpdate = Instant.zero
  private var lastWriteOff = Instant.zero

  /// Returns true if the repairs are to be given up. `limit` is the path's, in bits per second.
  mutating func add(_ lost: [SentVideo], limit: Int?, at now: Instant) -> Bool {
    guard let limit = limit.map(Double.init) else { return false }
    bits = max(0, bits - limit * SendHistory.share * (now - lastUpdate).inSeconds)
    lastUpdate = now
    for packet in lost where packet.time > lastWriteOff { bits += Double(packet.bits) }
    guard bits > limit * Self.maxDebt else { return false }
    bits = 0
    lastWriteOff = now
    return true
  }
}
