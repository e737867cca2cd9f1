/// A way in which received media fails to reach a file or a reader.
package struct MediaDrop: Sendable, Hashable {
  /// The raw values are written to manifests.
  package enum Reason: String, Sendable, CaseIterable {
    // These count packets.
    case lost
    case otherSource = "other-source"
    case unknownFormat = "unknown-format"
    // These count frames.
    case damaged
    case noKeyFrame = "no-key-frame"
    case noParameterSets = "no-parameter-sets"
    case lateTrack = "late-track"
    case overlap
    case slowDisk = "slow-disk"
    case slowDecoder = "slow-decoder"
    case slowEncoder = "slow-encoder"
    case slowReader = "slow-reader"

    package var countsPackets: Bool { [.lost, .otherSource, .unknownFormat].contains(self) }
  }

  package let kind: MediaKind
  package let reason: Reason

  package init(_ kind: MediaKind, _ reason: Reason) {
    self.kind = kind
    self.reason = reason
  }
}

/// How many packets or frames were dropped, and why.
package struct DropCounts: Sendable, Equatable {
  package private(set) var counts: [MediaDrop: Int] = [:]

  package init() {}

  /// One of them.
  package init(_ drop: MediaDrop) { counts = [drop: 1] }

  package var isEmpty: Bool { counts.isEmpty }

  package mutating func add(_ kind: MediaKind, _ reason: MediaDrop.Reason, count: Int = 1) {
    counts[MediaDrop(kind, reason), default: 0] += count
  }

  package mutating func add(_ other: DropCounts) { counts.merge(other.counts, uniquingKeysWith: +) }

  package func frames(of kind: MediaKind) -> Int {
    counts.filter { $0.key.kind == kind && !$0.key.reason.countsPackets }.values.reduce(0, +)
  }

  /// Returns the counts, and starts again from none.
  package mutating func take() -> DropCounts {
    defer { counts = [:] }
    return self
  }
}
