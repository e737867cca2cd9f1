import Basics
import PeerJobs
import PeerRuntime

/// The calls that one socket has joined. They end with it.
@ControlActor
final class Calls {
  private static let maxCalls = 64

  private var sessions: [Int64: CallSession] = [:]
  private var lastID: Int64 = 0

  var isEmpty: Bool { sessions.isEmpty }

  func join(_ options: Call.Options, for client: ControlClient) async throws -> Int64 {
    guard sessions.count < Self.maxCalls else {
      throw DaemonError(.limit, "This socket is in \(Self.maxCalls) calls, which is the limit. Leave one.")
    }
    lastID += 1
    let id = lastID
    let session = CallSession(id: id, client: client)
    sessions[id] = session
    try await session.start(options) { self.sessions[id] = nil }
    return id
  }

  func session(_ id: Int64) throws(DaemonError) -> CallSession {
    guard let session = sessions[id] else {
      throw DaemonError(.notFound, "This socket is not in call \(id), or that has ended. Join with call.join.")
    }
    return session
  }

  func leaveAll() async {
    for leaving in sessions.values.map({ session in Task { await session.leave() } }) { await leaving.value }
  }
}
