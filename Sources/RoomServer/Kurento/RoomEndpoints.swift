import Basics
import Interfaces
import PeerRPC
import PeerRuntime

/// One Room client's connections, by the names that its candidates give them.
@ControlActor
final class RoomEndpoints {
  private static let maxEarlyCandidates = 128
  private static let maxCandidateBytes = 1024

  private var connections: [String: ServedConnection] = [:]
  /// Those that came before their offer, and so before there was a connection to hold them.
  private var earlyCandidates: [(endpoint: String, line: String)] = []

  subscript(name: String) -> ServedConnection? { connections[name] }

  /// The name is free again when the connection ends.
  func insert(_ connection: ServedConnection, as name: String) async {
    connections[name] = connection
    connection.lifetime.onEnd { self.connections[name] = nil }
    for line in takeEarlyCandidates(of: name) { await connection.add(ICECandidate(candidate: line)) }
  }

  func add(_ candidate: ICECandidate, to name: String) async {
    if let connection = connections[name] { return await connection.add(candidate) }
    guard candidate.candidate.utf8.count <= Self.maxCandidateBytes else { return }
    earlyCandidates = earlyCandidates.suffix(Self.maxEarlyCandidates - 1) + [(name, candidate.candidate)]
  }

  func close(_ name: String) {
    takeEarlyCandidates(of: name)
    connections[name]?.lifetime.end()
  }

  func closeAll() {
    for connection in connections.values { connection.lifetime.end() }
  }

  @discardableResult
  private func takeEarlyCandidates(of name: String) -> [String] {
    defer { earlyCandidates.removeAll { $0.endpoint == name } }
    return earlyCandidates.filter { $0.endpoint == name }.map(\.line)
  }
}
