import Basics
import PeerNet

/// Asks a STUN server how it sees each host socket (RFC 8445 §5.1.1.2).
///
/// libnice before 0.1.23 asks in the form of RFC 3489, which coturn and Pion do not answer.
struct ReflexiveDiscovery {
  private struct Query {
    let socket: HostSocket
    let server: HostAndPort
    let transaction = STUNTransaction()
  }

  private static let interval = Duration.milliseconds(500)
  private static let maxWait = Duration.seconds(8)
  /// Once the server has answered one socket, a silent one most likely has no way to it.
  private static let maxWaitAfterAnswer = Duration.milliseconds(1500)

  private var queries: [Query]
  private var nextTry: Instant
  private var end: Instant

  /// `addresses` are the server's, of either family.
  init(sockets: [HostSocket], server addresses: [HostAndPort], at now: Instant) {
    queries = sockets.compactMap { socket in
      addresses.first(where: socket.hasFamily).map { Query(socket: socket, server: $0) }
    }
    nextTry = now
    end = now + Self.maxWait
  }

  /// Nil once it is over.
  var deadline: Instant? { queries.isEmpty ? nil : min(nextTry, end) }

  mutating func sendWhatIsDue(at now: Instant) {
    if now >= end { queries = [] }
    guard now >= nextTry else { return }
    nextTry = now + Self.interval
    // A datagram that cannot leave is like one that is lost.
    for query in queries { try? query.socket.send(query.transaction.request, to: query.server) }
  }

  /// A socket's address and what the server sees of it, if `bytes` hold that answer.
  mutating func read(_ bytes: [UInt8], at now: Instant) -> (base: HostAndPort, mapped: HostAndPort)? {
    for (index, query) in queries.enumerated() {
      guard let response = query.transaction.response(in: bytes) else { continue }
      queries.remove(at: index)
      end = min(end, now + Self.maxWaitAfterAnswer)
      guard case .success(let mapped?) = response else { return nil }
      return (query.socket.address, mapped)
    }
    return nil
  }
}
