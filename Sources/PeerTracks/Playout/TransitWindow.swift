/// How long recent audio took to become playable, and so how long playout has to wait.
///
/// A transit time is the local time of arrival less the sender's timestamp, in samples (RFC 3550 §6.4.1). The two clocks
/// have no common zero, so only differences mean anything. The window forgets, and so follows their drift.
struct TransitWindow {
  /// 5 s of the usual packets.
  private static let capacity = 250
  /// The slowest packet in this many is not waited for.
  private static let packetsPerOutlier = 100
  /// 1 s beyond the quickest packet.
  static let maxSpread: Int64 = 48_000

  private var recent: [Int64] = []
  private var sorted: [Int64] = []

  var latest: Int64? { recent.last }

  /// The transit time that nearly all packets keep to. Nil before the first.
  var usualMax: Int64? {
    guard let quickest = sorted.first else { return nil }
    return min(sorted[sorted.count - 1 - sorted.count / Self.packetsPerOutlier], quickest + Self.maxSpread)
  }

  mutating func add(_ transit: Int64) {
    if recent.count == Self.capacity { sorted.remove(at: place(of: recent.removeFirst())) }
    recent.append(transit)
    sorted.insert(transit, at: place(of: transit))
  }

  /// The first index whose value is not less.
  private func place(of transit: Int64) -> Int {
    var range = sorted.indices
    while !range.isEmpty {
      let middle = range.lowerBound + range.count / 2
      range = sorted[middle] < transit ? middle + 1..<range.upperBound : range.lowerBound..<middle
    }
    return range.lowerBound
  }
}
