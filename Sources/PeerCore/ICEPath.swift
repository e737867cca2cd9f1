import Basics
import ICEAgent
import RTP
import SDP

/// A connection's way to the far end, through ICE restarts. It is used only on its loop.
///
/// A restart opens a new transport, since libnice's own would not gather again. The old one carries the media until the
/// new one has a path.
struct ICEPath: ~Copyable {
  enum Event {
    case candidate(Candidate)
    case gatheringFinished
    case change(Connection.PathChange)
  }

  /// Set while a transport is being opened, which remote candidates are then kept for.
  var expectsTransport = false

  private var current: (any ICETransport)?
  private var successor: (any ICETransport)?
  /// Whether the newest transport has yet to see the far end's description.
  private var awaitsRemote = true
  /// A candidate may come before the description that it belongs to.
  private var earlyCandidates: [Candidate] = []
  private var impaired: ImpairedPath?
  private var lastRoute: Route?

  init(impairment: Impairment?) {
    impaired = impairment.map(ImpairedPath.init)
  }

  /// The transport that the latest description is about.
  var newest: (any ICETransport)? { successor ?? current }
  var route: Route? { current?.selectedPair.map(Route.init) ?? lastRoute }
  var deadline: Instant? { impaired.flatMap { earliest($0.outgoing.deadline, $0.incoming.deadline) } }

  mutating func add(_ transport: any ICETransport) {
    rollBack()
    successor.take()?.close {}
    if current == nil { current = transport } else { successor = transport }
    awaitsRemote = true
  }

  /// Closes a transport that was opened for an offer which is taken back.
  mutating func rollBack() {
    guard awaitsRemote else { return }
    (successor.take() ?? current.take())?.close {}
    awaitsRemote = current == nil
  }

  /// Called with every description of the far end's. One that does not restart ICE can only add candidates.
  mutating func setRemote(_ remote: RemoteTransport) {
    if awaitsRemote { newest?.setRemote(remote) } else { for candidate in remote.candidates { addRemote(candidate) } }
    awaitsRemote = false
    for candidate in earlyCandidates { newest?.addRemote(candidate) }
    earlyCandidates = []
  }

  mutating func addRemote(_ candidate: Candidate) {
    guard awaitsRemote || expectsTransport else { return newest?.addRemote(candidate) ?? () }
    guard candidate.isUsable, earlyCandidates.count < ICEAgent.maxRemoteCandidates else { return }
    if !earlyCandidates.contains(candidate) { earlyCandidates.append(candidate) }
  }

  mutating func nextEvent() -> Event? {
    while let event = successor?.nextEvent() {
      if let reported = handleSuccessor(event) { return reported }
    }
    while let event = current?.nextEvent() {
      if let reported = handle(event) { return reported }
    }
    return nil
  }

  /// Replaces `datagram` with the next one received, and says whether there was one.
  func nextDatagram(into datagram: inout [UInt8], at now: Instant) -> Bool {
    while current?.nextDatagram(into: &datagram) == true || successor?.nextDatagram(into: &datagram) == true {
      guard impaired != nil else { return true }
      impaired?.incoming.add(datagram, at: now)
    }
    guard let due = impaired?.incoming.takeDue(at: now) else { return false }
    datagram = due
    return true
  }

  /// Sends all that the connection has ready, by way of `buffer`.
  func send(from connection: Connection, through buffer: inout [UInt8], at now: Instant) {
    guard let current else { return }
    let impaired = impaired
    current.sendingTogether {
      while connection.nextDatagram(into: &buffer, at: now) {
        // Goodbyes could not wait in a delay line that is about to go.
        let isDelayed = impaired != nil && !connection.state.isFinal
        if isDelayed { impaired?.outgoing.add(buffer, at: now) } else { buffer.withUnsafeBytes(current.send) }
      }
    }
    while let datagram = impaired?.outgoing.takeDue(at: now) { datagram.withUnsafeBytes(current.send) }
  }

  func sendConsentCheck(needsAnswer: Bool) { current?.sendConsentCheck(needsAnswer: needsAnswer) }

  mutating func close(completion: @escaping () -> Void) {
    lastRoute = route
    impaired = nil
    successor.take()?.close {}
    if let current = current.take() { current.close(completion: completion) } else { completion() }
  }

  private func handle(_ event: ICEEvent) -> Event? {
    switch event {
    case .candidate(let candidate): successor == nil ? .candidate(candidate) : nil
    case .gatheringFinished: successor == nil ? .gatheringFinished : nil
    case .connected: .change(.found)
    case .failed: .change(.failed)
    case .consentAnswered: .change(.consentAnswered)
    case .checked: .change(.checked)
    }
  }

  private mutating func handleSuccessor(_ event: ICEEvent) -> Event? {
    switch event {
    case .candidate(let candidate): return .candidate(candidate)
    case .gatheringFinished: return .gatheringFinished
    case .failed, .consentAnswered, .checked: return nil
    case .connected:
      current?.close {}
      current = successor.take()
      return .change(.replaced)
    }
  }
}

extension Route {
  fileprivate init(_ pair: (local: Candidate, remote: Candidate)) {
    func end(_ candidate: Candidate) -> End {
      End(candidateType: candidate.kind.rawValue, address: candidate.address, port: Int(candidate.port))
    }
    self.init(local: end(pair.local), remote: end(pair.remote), isTCP: pair.remote.transport == "tcp")
  }
}
