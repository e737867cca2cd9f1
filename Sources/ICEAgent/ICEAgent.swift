import Basics
import CMedia
import Glibc
import PeerNet
import PeerRuntime
import SDP

/// One libnice agent with one component, which carries a whole bundle. It is used only on its loop.
///
/// libnice emits signals from inside calls made to it. So its callbacks only fill an inbox, which the owner drains.
package final class ICEAgent: ICETransport {
  private enum Gatherer {
    /// Of host and relayed candidates.
    case libnice
    /// Of reflexive ones.
    case discovery
  }

  package static let maxRemoteCandidates = 64
  /// How long checks go on, from the far end's description, while they find no path.
  package static let maxSearch = Duration.seconds(15)
  private static let component: guint = 1
  /// After this many, the loop's other connections have their turn.
  private static let maxReadsInTurn = 128

  package let credentials: ICECredentials
  /// What the STUN server sees of this side, even where that is a local address.
  package private(set) var mappedAddresses: [HostAndPort] = []

  private let isControlling: Bool
  private let usesTCP: Bool
  private let network: NetworkConfiguration
  private let servers: ReachableServers
  private var names: LocalNameResolver?
  private let guest: GuestContext
  private let agent: GObjectRef
  private let stream: guint
  private var handlers: [gulong] = []
  private var events: [ICEEvent] = []
  private var datagrams = DatagramInbox()
  private var sockets: [HostSocket] = []
  private var localCandidates: [Candidate] = []
  private var remoteCandidates: [Candidate] = []
  private var remoteCredentials: ICECredentials?
  private var searchEnd = Instant.zero
  private var hasConnected = false
  private var haveChecksFailed = false
  private var gatherers: Set<Gatherer> = [.libnice, .discovery]
  private var stun: STUNClient?
  private let loop: MediaLoop
  private var direct: DirectPath?
  private var networkWatch: NetworkChanges.Watch?
  private var directReadsLeft = 0
  private var hasNewPair = false
  private var isCollecting = false
  private var isClosed = false
  private var onClosed: (() -> Void)?

  /// `onActivity` runs whenever the inbox may have filled, and never from inside libnice.
  ///
  /// It uses UDP, unless it is given another agent's credentials to try TCP with.
  package init(
    on loop: MediaLoop, isControlling: Bool, network: NetworkConfiguration, servers: ReachableServers,
    overTCPAs shared: ICECredentials? = nil, onActivity: @escaping () -> Void
  ) {
    credentials = shared ?? ICECredentials(usernameFragment: randomToken(length: 8), password: randomToken(length: 32))
    usesTCP = shared != nil
    self.isControlling = isControlling
    self.network = network
    self.servers = servers
    self.loop = loop
    guest = GuestContext(on: loop)
    agent = GObjectRef(
      owning: nice_agent_new_full(guest.context, NICE_COMPATIBILITY_RFC5245, NICE_AGENT_OPTION_ICE_TRICKLE))
    shim_object_set_int(agent.raw, "upnp", 0)
    shim_object_set_int(agent.raw, "ice-tcp", usesTCP ? 1 : 0)
    shim_object_set_int(agent.raw, "ice-udp", usesTCP ? 0 : 1)
    shim_object_set_int(agent.raw, "controlling-mode", isControlling ? 1 : 0)
    stream = nice_agent_add_stream(agent.opaque, 1)
    nice_agent_set_local_credentials(agent.opaque, stream, credentials.usernameFragment, credentials.password)
    configureServers()
    connectCallbacks()
    guest.afterDispatch = { [unowned self] in
      renewDirectPath()
      if haveChecksFailed { repeatChecks() }
      onActivity()
    }
    stun = STUNClient(on: loop, guest: guest, onEvent: { [unowned self] in handle($0) }, afterTimer: onActivity)
    guest.onBypass = { [unowned self] in
      directReadsLeft = Self.maxReadsInTurn
      onActivity()
    }
    if !network.isRelayOnly { names = LocalNameResolver(on: loop) { [unowned self] in addRemote($0) } }
    nonisolated(unsafe) let checkAddress = { [weak self] in if self?.failIfMoved() == true { onActivity() } }
    networkWatch = NetworkChanges.watch { loop.post { checkAddress() } }
  }

  deinit { assert(isClosed, "An ICE agent was not closed") }

  package func gather() -> Bool {
    let addresses = LocalAddresses.usable(named: network.interfaces)
    for var address in addresses { nice_agent_add_local_address(agent.opaque, &address) }
    guard !addresses.isEmpty, nice_agent_gather_candidates(agent.opaque, stream) != 0 else { return false }
    sockets = HostSocket.all(of: agent, stream: stream, component: Self.component)
    for socket in sockets {
      socket.enlargeReceiveBuffer()
      if network.interfaces.isEmpty { socket.followRoutingTable() }
    }
    stun?.discover(from: network.isRelayOnly ? [] : sockets, server: servers.stunAddresses)
    return true
  }

  /// Why none of the sockets may send to any of these addresses, or nil if one may, or none is of their family.
  package func refusal(ofDatagramTo destinations: [HostAndPort]) -> String? {
    var refusal: String?
    for socket in sockets {
      for destination in destinations where socket.hasFamily(of: destination) {
        do {
          try socket.send(STUNTransaction().request, to: destination)
          return nil
        } catch {
          refusal = error.cause
        }
      }
    }
    return refusal
  }

  package func setRemote(_ remote: RemoteTransport) {
    remoteCredentials = remote.credentials
    searchEnd = .now + Self.maxSearch
    nice_agent_set_remote_credentials(
      agent.opaque, stream, remote.credentials.usernameFragment, remote.credentials.password)
    for candidate in remote.candidates { addRemote(candidate) }
  }

  package var selectedPair: (local: Candidate, remote: Candidate)? {
    var local = UnsafeMutablePointer<NiceCandidate>?.none
    var remote = UnsafeMutablePointer<NiceCandidate>?.none
    guard !isClosed, nice_agent_get_selected_pair(agent.opaque, stream, Self.component, &local, &remote) != 0,
      let near = describe(local), let far = describe(remote)
    else { return nil }
    // libnice does not know the reflexive candidates, and takes them for ones that the far end has revealed.
    return (localCandidates.first(where: near.hasAddress) ?? near, far)
  }

  /// Skips repeats, and what cannot be used.
  package func addRemote(_ remote: Candidate) {
    var address = NiceAddress()
    guard remote.isUsable, remote.listensOnTCP == usesTCP else { return }
    names?.add(remote)
    guard nice_address_set_from_string(&address, remote.address) != 0, !address.isIPv6LinkLocal else { return }
    var remote = remote
    remote.address = address.text
    guard remoteCandidates.count < Self.maxRemoteCandidates, !remoteCandidates.contains(where: remote.hasAddress)
    else { return }
    remoteCandidates.append(remote)
    check(remote)
  }

  package func sendConsentCheck(needsAnswer: Bool) {
    guard let remoteCredentials, let local = selectedPair?.local else { return }
    let check = STUNTransaction(
      from: credentials, to: remoteCredentials, isControlling: isControlling, priority: local.priority(as: .prflx))
    check.request.withUnsafeBytes(send)
    if needsAnswer { stun?.awaitAnswer(to: check) } else { stun?.forgetConsentChecks() }
  }

  package func send(_ datagram: UnsafeRawBufferPointer) {
    guard !isClosed else { return }
    if isCollecting { return direct?.add(datagram, using: loop.scratch) ?? () }
    let bytes = datagram.baseAddress?.assumingMemoryBound(to: gchar.self)
    nice_agent_send(agent.opaque, stream, Self.component, guint(datagram.count), bytes)
  }

  /// A few connections gain nothing by this, and do without.
  package func sendingTogether(_ body: () -> Void) {
    guard loop.isCrowded else { return body() }
    isCollecting = direct != nil
    body()
    isCollecting = false
    direct?.flush(loop.scratch)
  }

  package func nextEvent() -> ICEEvent? {
    guard !events.isEmpty else { return nil }
    if case .connected = events[0] { names.take()?.close() }
    return events.removeFirst()
  }

  package func nextDatagram(into datagram: inout [UInt8]) -> Bool {
    if datagrams.next(into: &datagram) { return true }
    guard directReadsLeft > 0 else { return false }
    switch direct?.receive(into: loop.scratch) ?? .nothing {
    case .media(let count):
      directReadsLeft -= 1
      datagram.removeAll(keepingCapacity: true)
      datagram += UnsafeRawBufferPointer(rebasing: loop.scratch[..<count])
      return true
    case .other: guest.skipBypassOnce()
    case .nothing: break
    }
    directReadsLeft = 0
    return false
  }

  /// Receiving stays attached until libnice has finished, since it may be waiting for a relay's last word.
  package func close(completion: @escaping () -> Void) {
    guard !isClosed else { return completion() }
    isClosed = true
    events = []
    direct = nil
    networkWatch = nil
    for handler in handlers { g_signal_handler_disconnect(agent.raw, handler) }
    guest.afterDispatch = nil
    guest.onBypass = nil
    guest.bypassed = nil
    names.take()?.close()
    stun.take()?.close()
    setTries(.brief)
    let closed: GAsyncReadyCallback = { _, _, data in
      let agent = Unmanaged<ICEAgent>.fromOpaque(data!).takeRetainedValue()
      agent.guest.afterDispatch = agent.finishClosing
    }
    onClosed = completion
    guest.whileDefault { nice_agent_close_async(agent.opaque, closed, Unmanaged.passRetained(self).toOpaque()) }
  }

  private func check(_ remote: Candidate) {
    guard let candidate = nice_candidate_new(remote.kind.niceType) else { return }
    defer { nice_candidate_free(candidate) }
    nice_address_set_from_string(&candidate.pointee.addr, remote.address)
    nice_address_set_port(&candidate.pointee.addr, guint(remote.port))
    candidate.pointee.priority = remote.priority
    candidate.pointee.stream_id = stream
    candidate.pointee.component_id = Self.component
    candidate.pointee.transport = usesTCP ? NICE_CANDIDATE_TRANSPORT_TCP_PASSIVE : NICE_CANDIDATE_TRANSPORT_UDP
    withUnsafeMutableBytes(of: &candidate.pointee.foundation) {
      $0.copyBytes(from: remote.foundation.utf8.prefix($0.count - 1))
    }
    var list = GSList(data: candidate, next: nil)
    nice_agent_set_remote_candidates(agent.opaque, stream, Self.component, &list)
  }

  /// libnice gives a pair up after 2 s, or at once if a check cannot leave. Only a restart makes it try again. That
  /// keeps the local candidates, and with the old credentials put back the far end notices nothing.
  private func repeatChecks() {
    haveChecksFailed = false
    guard !hasConnected, .now < searchEnd, let remote = remoteCredentials else { return }
    nice_agent_restart_stream(agent.opaque, stream)
    nice_agent_set_local_credentials(agent.opaque, stream, credentials.usernameFragment, credentials.password)
    nice_agent_set_remote_credentials(agent.opaque, stream, remote.usernameFragment, remote.password)
    for candidate in remoteCandidates { check(candidate) }
  }

  private func noteConnected() {
    events.append(.connected)
    guard !hasConnected else { return }
    hasConnected = true
    setTries(.persistent)
    stun?.endDiscovery()
  }

  private func noteFailure() {
    if hasConnected { events.append(.failed) } else { haveChecksFailed = true }
  }

  private func failIfMoved() -> Bool {
    guard hasConnected, direct?.hasMoved == true else { return false }
    events.append(.failed)
    return true
  }

  private func noteLibniceGathered() {
    shim_object_set_int(agent.raw, "idle-timeout", isControlling ? IdleTimeout.controlling : IdleTimeout.controlled)
    finish(.libnice)
  }

  private func finish(_ gatherer: Gatherer) {
    if gatherers.remove(gatherer) != nil, gatherers.isEmpty { events.append(.gatheringFinished) }
  }

  private func handle(_ event: STUNClient.Event) {
    switch event {
    case .mapping(let base, let mapped):
      mappedAddresses.append(mapped)
      let host = localCandidates.first { $0.address == base.host && $0.port == base.port }
      if let host { announce(host.reflexive(at: mapped, foundationPrefix: "s")) }
    case .discoveryFinished: finish(.discovery)
    case .consentAnswered: events.append(.consentAnswered)
    }
  }

  private func setTries(_ tries: Tries) { shim_object_set_int(agent.raw, "stun-max-retransmissions", tries.rawValue) }

  private func renewDirectPath() {
    guard !usesTCP, hasNewPair || direct?.isClosed == true else { return }
    direct = DirectPath(of: agent, stream: stream, component: Self.component)
    hasNewPair = false
    if direct?.isClosed == true { direct = nil }
    guest.bypassed = direct?.descriptor
  }

  private func finishClosing() {
    nice_agent_attach_recv(agent.opaque, stream, Self.component, nil, nil, nil)
    nice_agent_remove_stream(agent.opaque, stream)
    // libnice closes the stream's sockets from a timeout source.
    guest.whileDefault { while g_main_context_iteration(guest.context, 0) != 0 {} }
    guest.close()
    servers.close()
    onClosed.take()?()
  }

  private func configureServers() {
    shim_object_set_int(agent.raw, "force-relay", network.isRelayOnly ? 1 : 0)
    if let ports = network.ports {
      nice_agent_set_port_range(agent.opaque, stream, Self.component, guint(ports.lowerBound), guint(ports.upperBound))
    }
    setTries(servers.entries.contains { $0.server.kind == .turnOverUDP } ? .patient : .brief)
    shim_object_set_int(agent.raw, "idle-timeout", IdleTimeout.whileGathering)
    for (server, address) in servers.entries where server.kind != .stun {
      nice_agent_set_relay_info(
        agent.opaque, stream, Self.component, address.host, guint(max(1, address.port)), server.user, server.password,
        server.kind == .turnOverUDP ? NICE_RELAY_TYPE_TURN_UDP : NICE_RELAY_TYPE_TURN_TCP)
    }
  }

  private func describe(_ candidate: UnsafeMutablePointer<NiceCandidate>?) -> Candidate? {
    takeString(nice_agent_generate_local_candidate_sdp(agent.opaque, candidate)).flatMap { try? Candidate(parsing: $0) }
  }

  private func noteCandidate(_ found: UnsafeMutablePointer<NiceCandidate>?) {
    guard !usesTCP, var candidate = describe(found), candidate.kind != .prflx else { return }
    if network.isRelayOnly { candidate.extensions = ["raddr", "0.0.0.0", "rport", "0"] }
    announce(candidate)
    guard candidate.kind == .host, let outside = network.publicAddress,
      outside.contains(":") == candidate.address.contains(":")
    else { return }
    announce(candidate.reflexive(at: HostAndPort(host: outside, port: candidate.port), foundationPrefix: "p"))
  }

  /// With no NAT, or with several ways to learn of one, an address turns up more than once (RFC 8445 §5.1.3).
  private func announce(_ candidate: Candidate) {
    guard !localCandidates.contains(where: candidate.hasAddress) else { return }
    localCandidates.append(candidate)
    events.append(.candidate(candidate))
  }

  private func connectCallbacks() {
    let found: @convention(c) (OpaquePointer?, UnsafeMutablePointer<NiceCandidate>?, gpointer?) -> Void = {
      callbackOwner($2, as: ICEAgent.self).noteCandidate($1)
    }
    let gathered: @convention(c) (OpaquePointer?, guint, gpointer?) -> Void = { _, _, data in
      callbackOwner(data, as: ICEAgent.self).noteLibniceGathered()
    }
    let changed: @convention(c) (OpaquePointer?, guint, guint, guint, gpointer?) -> Void = { _, _, _, state, data in
      switch NiceComponentState(state) {
      case NICE_COMPONENT_STATE_CONNECTED, NICE_COMPONENT_STATE_READY:
        callbackOwner(data, as: ICEAgent.self).noteConnected()
      case NICE_COMPONENT_STATE_FAILED: callbackOwner(data, as: ICEAgent.self).noteFailure()
      default: break
      }
    }
    let selected: @convention(c) (OpaquePointer?, guint, guint, gpointer?, gpointer?, gpointer?) -> Void = {
      callbackOwner($5, as: ICEAgent.self).hasNewPair = true
    }
    handlers = [
      connectSignal("new-selected-pair-full", of: agent.raw, owner: self, selected),
      connectSignal("new-candidate-full", of: agent.raw, owner: self, found),
      connectSignal("candidate-gathering-done", of: agent.raw, owner: self, gathered),
      connectSignal("component-state-changed", of: agent.raw, owner: self, changed),
    ]
    let received: NiceAgentRecvFunc = { _, _, _, length, bytes, data in
      callbackOwner(data, as: ICEAgent.self).datagrams.append(UnsafeRawBufferPointer(start: bytes, count: Int(length)))
    }
    nice_agent_attach_recv(
      agent.opaque, stream, Self.component, guest.context, received, Unmanaged.passUnretained(self).toOpaque())
  }
}

/// How often libnice sends a STUN or TURN request. The wait starts at half a second, and doubles.
private enum Tries: Int32 {
  /// 2 s in all. Failed checks are then started over, and closing does not wait long for a relay that is gone.
  case brief = 3
  /// 9.5 s, for the request for a relay, which is made only once.
  case patient = 5
  /// 39.5 s, for a relay's refreshes. One that is given up ends the call.
  case persistent = 7
}

/// How many milliseconds libnice waits after its last check before it reports that all have failed.
private enum IdleTimeout {
  /// It never makes the report if this runs out while it is gathering.
  static let whileGathering: Int32 = 60_000
  static let controlling: Int32 = 250
  /// A pair that works counts as failed too until the far end nominates it, which Pion puts off for up to 2 s.
  static let controlled: Int32 = 3000
}
