import Basics
import PeerRuntime
import SDP

/// ICE over UDP, and over TCP (RFC 6544) if that finds no path and the far end listens. It is used only on its loop.
///
/// With TCP on, libnice listens on a port of its own for each address. So only a connection that needs it gets a second
/// agent, under the same credentials. That agent's candidates are not announced: the far end learns them from its checks.
package final class ICEWithTCPFallback: ICETransport {
  /// UDP's head start, from the far end's first TCP candidate.
  private static let headStart = Duration.milliseconds(1500)

  package private(set) var agent: ICEAgent
  private var fallback: ICEAgent?
  private var makeFallback: (() -> ICEAgent)?
  private var timer: LoopTimer?
  private var remote: RemoteTransport?
  private var listeners: [Candidate] = []
  private let loop: MediaLoop

  package init(
    on loop: MediaLoop, isControlling: Bool, network: NetworkConfiguration, servers: ReachableServers,
    onActivity: @escaping () -> Void
  ) {
    self.loop = loop
    agent = ICEAgent(on: loop, isControlling: isControlling, network: network, servers: servers, onActivity: onActivity)
    guard !network.isRelayOnly else { return }
    makeFallback = { [credentials = agent.credentials] in
      ICEAgent(
        on: loop, isControlling: isControlling, network: network, servers: ReachableServers(), overTCPAs: credentials,
        onActivity: onActivity)
    }
  }

  package var credentials: ICECredentials { agent.credentials }
  package var selectedPair: (local: Candidate, remote: Candidate)? { agent.selectedPair }

  package func gather() -> Bool { agent.gather() }

  package func setRemote(_ remote: RemoteTransport) {
    self.remote = remote
    agent.setRemote(remote)
    for candidate in remote.candidates { noteListener(candidate) }
  }

  package func addRemote(_ candidate: Candidate) {
    agent.addRemote(candidate)
    fallback?.addRemote(candidate)
    noteListener(candidate)
  }

  package func nextEvent() -> ICEEvent? {
    while let event = fallback?.nextEvent() {
      guard case .connected = event, let winner = fallback else { continue }
      Log.info("UDP does not get through, so media goes over TCP.")
      fallback = exchange(&agent, with: winner)
      endFallback()
      return event
    }
    let event = agent.nextEvent()
    if case .connected = event { endFallback() }
    return event
  }

  package func nextDatagram(into datagram: inout [UInt8]) -> Bool { agent.nextDatagram(into: &datagram) }
  package func send(_ datagram: UnsafeRawBufferPointer) { agent.send(datagram) }
  package func sendingTogether(_ body: () -> Void) { agent.sendingTogether(body) }
  package func sendConsentCheck(needsAnswer: Bool) { agent.sendConsentCheck(needsAnswer: needsAnswer) }

  package func close(completion: @escaping () -> Void) {
    endFallback()
    agent.close(completion: completion)
  }

  private func noteListener(_ candidate: Candidate) {
    guard candidate.listensOnTCP, makeFallback != nil, listeners.count < ICEAgent.maxRemoteCandidates else { return }
    listeners.append(candidate)
    guard timer == nil else { return }
    timer = LoopTimer(on: loop) { self.startFallback() }
    timer?.set(to: loop.now + Self.headStart)
  }

  private func startFallback() {
    guard var remote, Descriptors.hasRoom, let agent = makeFallback.take()?() else { return }
    fallback = agent
    remote.candidates = listeners
    if agent.gather() { agent.setRemote(remote) }
  }

  private func endFallback() {
    timer.take()?.cancel()
    makeFallback = nil
    remote = nil
    listeners = []
    fallback.take()?.close {}
  }
}
