import Basics
import CMedia
import PeerRuntime
import SDP
import Synchronization

/// One connection's ICE on a shared port. It only answers checks, and sends by whichever path the client uses.
///
/// But for `credentials` and `handOver`, it is used only on its loop.
final class LiteSession: ICETransport, @unchecked Sendable {
  /// A way to the client that a check has proved.
  enum Path {
    /// The socket is the one that its datagrams come to.
    case udp(ShimTuple, SharedSocket)
    case tcp(TCPLink)

    var tuple: ShimTuple {
      switch self {
      case .udp(let tuple, _): tuple
      case .tcp(let link): link.tuple
      }
    }

    var link: TCPLink? { if case .tcp(let link) = self { link } else { nil } }

    func isSame(as other: Path) -> Bool { tuple == other.tuple && link === other.link }
  }

  private static let maxPaths = 16
  /// Datagrams on their way from another loop. More are dropped.
  private static let maxHandedOver = 2048
  /// Those that are handed over together are taken together, up to this many.
  private static let handedOverInTurn = 32

  // What each packet needs comes first, so that it shares the processor's cache lines.
  private var selectedTuple: ShimTuple?
  private var selectedLink: TCPLink?
  private let output: DatagramBatch
  private var datagrams = DatagramInbox()
  private var isWoken = false
  private var onActivity: (() -> Void)?
  let loop: MediaLoop

  let credentials = ICECredentials(usernameFragment: randomToken(length: 12), password: randomToken(length: 32))
  private let socket: SharedSocket
  private let directory: SessionDirectory
  private let handedOver = Atomic(0)
  private var events: [ICEEvent] = []
  /// The one that was checked last comes last.
  private var paths: [Path] = []
  private var hasData = false
  /// Of the client's candidates, so that statistics can name their types.
  private var remoteKinds: [(address: String, port: UInt16, kind: Candidate.Kind)] = []

  init(
    sendingOn socket: SharedSocket, in directory: SessionDirectory, candidates: [Candidate],
    onActivity: @escaping () -> Void
  ) {
    self.socket = socket
    self.directory = directory
    self.onActivity = onActivity
    loop = socket.loop
    output = socket.output
    events = candidates.map(ICEEvent.candidate) + [.gatheringFinished]
    socket.sessionCount += 1
    directory.add(self)
  }

  var selectedPair: (local: Candidate, remote: Candidate)? {
    guard let tuple = selectedTuple else { return nil }
    let isTCP = selectedLink != nil
    var remote = Candidate(host: tuple.remoteHost, port: tuple.remote_port, isTCP: isTCP, rank: 0)
    remote.kind = remoteKinds.first { $0.address == remote.address && $0.port == remote.port }?.kind ?? .prflx
    return (Candidate(host: tuple.localHost, port: socket.port, isTCP: isTCP, rank: 0), remote)
  }

  func gather() -> Bool { events.count > 1 }

  func setRemote(_ remote: RemoteTransport) { for candidate in remote.candidates { addRemote(candidate) } }

  func addRemote(_ candidate: Candidate) {
    guard candidate.isUsable, remoteKinds.count < Self.maxPaths else { return }
    remoteKinds.append((candidate.address, candidate.port, candidate.kind))
  }

  func nextEvent() -> ICEEvent? { events.isEmpty ? nil : events.removeFirst() }
  func nextDatagram(into datagram: inout [UInt8]) -> Bool { datagrams.next(into: &datagram) }

  func send(_ datagram: UnsafeRawBufferPointer) {
    if let selectedLink { return selectedLink.send(datagram) }
    if let selectedTuple { output.add(datagram, to: selectedTuple) }
  }

  func sendingTogether(_ body: () -> Void) {
    body()
    selectedLink?.flush()
  }

  /// A lite agent sends none (RFC 7675 §1).
  func sendConsentCheck(needsAnswer: Bool) {}

  func close(completion: @escaping () -> Void) {
    defer { completion() }
    guard onActivity.take() != nil else { return }
    directory.remove(self)
    socket.sessionCount -= 1
    select(nil)
    events = []
    while let path = paths.popLast() { release(path) }
  }

  // MARK: From the sockets

  /// Returns true if the session now needs `wake`.
  func receive(_ datagram: UnsafeRawBufferPointer, on tuple: ShimTuple, by link: TCPLink? = nil) -> Bool {
    if tuple != selectedTuple || link !== selectedLink {
      guard let path = paths.first(where: { $0.tuple == tuple && $0.link === link }) else { return false }
      select(path)
    }
    hasData = true
    datagrams.append(datagram)
    defer { isWoken = true }
    return !isWoken
  }

  func wake() {
    isWoken = false
    onActivity?()
  }

  /// For a datagram that came to another loop's socket.
  func handOver(_ datagram: [UInt8], on tuple: ShimTuple) {
    guard handedOver.load(ordering: .relaxed) < Self.maxHandedOver else { return }
    handedOver.add(1, ordering: .relaxed)
    loop.post { [self] in
      _ = datagram.withUnsafeBytes { receive($0, on: tuple) }
      if handedOver.subtract(1, ordering: .relaxed).newValue % Self.handedOverInTurn == 0 { wake() }
    }
  }

  func noteCheck(on path: Path, isNomination: Bool) {
    guard onActivity != nil else { return release(path) }
    paths.removeAll(where: path.isSame)
    paths.append(path)
    if paths.count > Self.maxPaths, let unused = paths.firstIndex(where: { $0.tuple != selectedTuple }) {
      release(paths.remove(at: unused))
    }
    // Once the client sends data, that shows its choice better than a nomination: Firefox nominates every pair.
    let isFirst = selectedTuple == nil
    if isFirst || isNomination && !hasData { select(path) }
    events.append(isFirst ? .connected : .checked)
    wake()
  }

  func noteEnd(of link: TCPLink) {
    paths.removeAll { $0.link === link }
    guard link === selectedLink else { return }
    select(paths.last)
    if paths.isEmpty { events.append(.failed) }
    wake()
  }

  /// Serves a TCP connection whose first frame is a check for this session.
  func adopt(_ link: TCPLink) {
    link.start(on: loop) { [weak self, unowned link] frame in
      guard let self else { return }
      guard isSTUN(frame) else {
        _ = receive(frame, on: link.tuple, by: link)
        return
      }
      guard let (session, answer) = directory.answer(frame, on: link.tuple), session === self else { return }
      answer.response.withUnsafeBytes(link.send)
      link.flush()
      if answer.isSuccess { noteCheck(on: .tcp(link), isNomination: answer.isNomination) }
    } afterReading: { [weak self, unowned link] isOver in
      guard let self, onActivity != nil, paths.contains(where: { $0.link === link }) else { return link.close() }
      if isOver { noteEnd(of: link) } else { wake() }
    }
  }

  private func select(_ path: Path?) {
    selectedTuple = path?.tuple
    selectedLink = path?.link
  }

  private func release(_ path: Path) {
    switch path {
    case .udp(let tuple, let socket): socket.loop.post { socket.forget(tuple, of: self) }
    case .tcp(let link): link.close()
    }
  }
}
