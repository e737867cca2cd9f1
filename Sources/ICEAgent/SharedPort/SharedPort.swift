import Basics
import CMedia
import Glibc
import PeerNet
import PeerRuntime
import SDP
import Synchronization

/// One port number on which a server takes the media of all its connections, as ICE-lite (RFC 8445 §2.5).
///
/// Each media loop has a UDP socket on it, and the kernel gives a path's datagrams to one of them. A connectivity check
/// names its session, and only one with that session's password makes a path known.
package final class SharedPort: Sendable {
  package struct Unavailable: DescribedError {
    package let description: String
  }

  package let number: UInt16
  private let network: NetworkConfiguration
  private let sockets: [SharedSocket]
  private let directory: SessionDirectory
  private let greeter: TCPGreeter
  private let takesTCP: Mutex<@Sendable (_ address: String) -> Bool> = Mutex { _ in false }

  package init(number: UInt16, network: NetworkConfiguration) throws(Unavailable) {
    self.number = number
    self.network = network
    let directory = SessionDirectory(onlyOn: network.interfaces)
    self.directory = directory
    greeter = TCPGreeter(directory: directory, on: MediaLoop.pool[0])
    // A socket that does not share the port shows that no other server has it.
    close(try SharedSocket.open(port: number, sharing: false).descriptor)
    var sockets: [SharedSocket] = []
    do {
      for loop in MediaLoop.pool { sockets.append(try SharedSocket(port: number, on: loop, directory: directory)) }
    } catch {
      for socket in sockets { socket.close {} }
      throw error
    }
    self.sockets = sockets
  }

  /// This machine's addresses for media.
  package var addresses: [String] { LocalAddresses.usable(named: network.interfaces).map(\.text) }

  /// Says on which addresses a listener passes TCP connections to `adopt`.
  package func offerTCP(on isListening: @escaping @Sendable (_ address: String) -> Bool) {
    takesTCP.withLock { $0 = isListening }
  }

  /// Takes over a TCP connection that carries ICE (RFC 6544).
  package func adopt(_ descriptor: Int32) { greeter.adopt(descriptor) }

  package func makeTransport(on loop: MediaLoop, onActivity: @escaping () -> Void) -> any ICETransport {
    guard let socket = sockets.first(where: { $0.loop === loop }) else {
      preconditionFailure("A shared port serves only the loops of the pool")
    }
    return LiteSession(sendingOn: socket, in: directory, candidates: candidates, onActivity: onActivity)
  }

  /// Returns once the port is free.
  package func release() async {
    greeter.close()
    for socket in sockets { await withCheckedContinuation { closed in socket.close { closed.resume() } } }
  }

  /// UDP comes first. A lite agent has only host candidates, so the public address is one too.
  private var candidates: [Candidate] {
    let own = addresses
    let all = own + (network.publicAddress.map { own.contains($0) ? [] : [$0] } ?? [])
    let isListening = takesTCP.withLock { $0 }
    let withTCP = all.filter { own.contains($0) ? isListening($0) : own.contains(where: isListening) }
    return all.enumerated().map { Candidate(host: $1, port: number, isTCP: false, rank: $0) }
      + withTCP.enumerated().map { Candidate(host: $1, port: number, isTCP: true, rank: $0) }
  }
}

/// A port's sessions, by their username fragments.
final class SessionDirectory: Sendable {
  private let sessions = Mutex<[String: LiteSession]>([:])
  /// Empty means all.
  private let interfaces: [String]

  init(onlyOn interfaces: [String]) { self.interfaces = interfaces }

  func add(_ session: LiteSession) { sessions.withLock { $0[session.credentials.usernameFragment] = session } }
  func remove(_ session: LiteSession) { sessions.withLock { $0[session.credentials.usernameFragment] = nil } }

  /// The session that a datagram is a genuine check for, and the answer to it. Nil for anything else.
  func answer(_ datagram: UnsafeRawBufferPointer, on tuple: ShimTuple) -> (
    session: LiteSession, ConnectivityCheck.Answer
  )? {
    guard let check = ConnectivityCheck(datagram), let session = sessions.withLock({ $0[check.usernameFragment] }),
      let answer = check.answer(password: session.credentials.password, to: tuple),
      interfaces.isEmpty || LocalAddresses.usable(named: interfaces).contains(where: { $0.text == tuple.localHost })
    else { return nil }
    return (session, answer)
  }
}
