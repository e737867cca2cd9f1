import Basics
import Interfaces
import PeerNet
import PeerRPC
import PeerRuntime

/// Lets a client send 500 messages a second, after a first burst of 2000.
private struct RequestAllowance {
  private static let cost = Duration.milliseconds(2)
  private static let maxDebt = Duration.seconds(4)

  private var usedUntil = Instant.zero

  mutating func admits(at now: Instant) -> Bool {
    usedUntil = max(usedUntil, now) + Self.cost
    return usedUntil - now <= Self.maxDebt
  }
}

/// Matches sockets to sessions, which can outlive them.
@ControlActor
final class Sessions {
  private static let maxSessions = 16_384
  /// RFC 6455 §7.4.1.
  private static let policyViolation: UInt16 = 1008

  private var sessions: [String: ClientSession] = [:]
  private var readers: [ObjectIdentifier: (socket: WebSocket, task: Task<Void, Never>)] = [:]

  func serve(
    _ socket: WebSocket, under grant: Grant,
    speaking service: @escaping @ControlActor (ClientSession) -> any SessionMethods
  ) {
    let task = Task {
      var session = open(on: socket, under: grant, speaking: service)
      let lifetime = Lifetime()
      defer { lifetime.end() }
      grant.limit(lifetime, after: Grant.farewellTime) { socket.close(code: Self.policyViolation) }
      var allowance = RequestAllowance()
      let ending = await socket.read { text in
        guard allowance.admits(at: .now) else { return socket.close(code: Self.policyViolation) }
        do throws(JSONRPCError) {
          guard case .request(let id, let method, let params) = try JSONRPCMessage(parsing: text) else { return }
          if method == "connect", let wanted = params?["sessionId"]?.string, wanted != session.id,
            let earlier = sessions[wanted], earlier.grant == grant
          {
            session.detach(from: socket, mayReturn: false)
            session = earlier
            session.attach(to: socket)
          }
          session.receive(id: id, method: method, params: params ?? [:], size: text.utf8.count)
        } catch {
          socket.send(JSONRPCMessage.response(id: .null, .failure(error)).description)
        }
      }
      let mayReturn = if case .broken = ending { true } else { false }
      session.detach(from: socket, mayReturn: mayReturn)
      readers[ObjectIdentifier(socket)] = nil
    }
    readers[ObjectIdentifier(socket)] = (socket, task)
  }

  func endAll() async {
    for session in sessions.values { session.end() }
    for (socket, _) in readers.values { socket.close() }
    for (_, task) in readers.values { await task.value }
  }

  private func open(on socket: WebSocket, under grant: Grant, speaking service: (ClientSession) -> any SessionMethods)
    -> ClientSession
  {
    let session = ClientSession(under: grant, speaking: service) { [weak self] in self?.sessions[$0] = nil }
    session.attach(to: socket)
    if sessions.count < Self.maxSessions { sessions[session.id] = session } else { session.end() }
    return session
  }
}
