import Basics

/// Candidates that signaling holds until the connection that they belong to is ready for them.
///
/// When it is full, the oldest give way.
struct HeldCandidates<Connection: Equatable> {
  static var maxCount: Int { 1024 }

  private var entries: [(connection: Connection, candidate: ICECandidate)] = []

  mutating func hold(_ candidate: ICECandidate, for connection: Connection) {
    if entries.count == Self.maxCount { entries.removeFirst() }
    entries.append((connection, candidate))
  }

  /// Takes them out, in the order in which they came.
  @discardableResult
  mutating func release(for connection: Connection) -> [ICECandidate] {
    defer { entries.removeAll { $0.connection == connection } }
    return entries.filter { $0.connection == connection }.map(\.candidate)
  }
}
