import Basics
import CMedia
import EventLoop
import Glibc
import SDP

/// One libnice agent with one component, which carries a whole bundle. It is used only on its loop.
///
/// libnice emits signals from inside calls made to it. So its callbacks only fill an inbox, which the owner drains.
package final class ICEAgent {
  package enum Event {
    case candidate(Candidate)
    case gatheringFinished
    case connected
    /// No pair works, or the far end stopped answering consent checks.
    case failed
  }

  package static let mostRemoteCandidates = 64
  private static let component: guint = 1
  private static let receiveBufferBytes: gint = 1 << 20
  /// After this many, the loop's other connections have their turn.
  private static let mostReadsInTurn = 128

  package let credentials = ICECredentials(usernameFragment: randomToken(length: 8), password: randomToken(length: 32))

  private let network: NetworkConfiguration
  private let servers: ReachableServers
  private var names: LocalNameResolver?
  private let guest: GuestContext
  private let agent: GObjectRef
  private let stream: guint
  private var handlers: [gulong] = []
  private var events: [Event] = []
  private var datagrams = DatagramInbox()
  private var knownRemotes: Set<String> = []
  private let loop: MediaLoop
  private var direct: DirectPath?
  private var directReadsLeft = 0
  private var hasNewPair = false
  private var isCollecting = false
  private var isClosed = false
  private var onClosed: (() -> Void)?

  /// `onActivity` runs whenever the inbox may have filled, and never from inside libnice.
  package init(
    on loop: MediaLoop, isControlling: Bool, network: NetworkConfiguration, servers: ReachableServers,
    onActivity: @escaping () -> Void
  ) {
    (self.network, self.servers, self.loop) = (network, servers, loop)
    guest = GuestContext(on: loop)
    agent = GObjectRef(
      owning: nice_agent_new_full(guest.context, NICE_COMPATIBILITY_RFC5245, NICE_AGENT_OPTION_ICE_TRICKLE))
    // libnice's consent freshness checks every 5 s, never repeats a check, and gives up after 10 s, so one lost packet
    // can end a call. This sends the same checks, and gives up after 50 s.
    shim_object_set_int(agent.raw, "keepalive-conncheck", 1)
    shim_object_set_int(agent.raw, "upnp", 0)
    shim_object_set_int(agent.raw, "ice-tcp", 0)
    shim_object_set_int(agent.raw, "controlling-mode", isControlling ? 1 : 0)
    stream = nice_agent_add_stream(agent.opaque, 1)
    nice_agent_set_local_credentials(agent.opaque, stream, credentials.usernameFragment, credentials.password)
    configureServers()
    connectCallbacks()
    guest.afterDispatch = { [unowned self] in
      renewDirectPath()
      onActivity()
    }
    guest.onBypass = { [unowned self] in
      directReadsLeft = Self.mostReadsInTurn
      onActivity()
    }
    if !network.isRelayOnly { names = LocalNameResolver(on: loop) { [unowned self] in addRemote($0) } }
  }

  deinit { assert(isClosed, "An ICE agent was not closed") }

  /// Returns false if no socket could be opened.
  package func gather() -> Bool {
    let addresses = LocalAddresses.usable(named: network.interfaces)
    for var address in addresses { nice_agent_add_local_address(agent.opaque, &address) }
    guard !addresses.isEmpty, nice_agent_gather_candidates(agent.opaque, stream) != 0,
      let sockets = nice_agent_get_sockets(agent.opaque, stream, Self.component)
    else { return false }
    defer { g_ptr_array_unref(sockets) }
    // libnice leaves the default buffer, which one key frame can overflow.
    for socket in UnsafeBufferPointer(start: sockets.pointee.pdata, count: Int(sockets.pointee.len)) {
      g_socket_set_option(
        socket?.assumingMemoryBound(to: GSocket.self), SOL_SOCKET, SO_RCVBUF, Self.receiveBufferBytes, nil)
    }
    return true
  }

  /// A lite far end never leads, whoever made the offer (RFC 8445 §6.1.1).
  package func setRemote(_ remote: RemoteTransport) {
    if remote.isLite { shim_object_set_int(agent.raw, "controlling-mode", 1) }
    nice_agent_set_remote_credentials(
      agent.opaque, stream, remote.credentials.usernameFragment, remote.credentials.password)
    for candidate in remote.candidates { addRemote(candidate) }
  }

  package var selectedPair: (local: Candidate, remote: Candidate)? {
    var (local, remote) = (UnsafeMutablePointer<NiceCandidate>?.none, UnsafeMutablePointer<NiceCandidate>?.none)
    guard !isClosed, nice_agent_get_selected_pair(agent.opaque, stream, Self.component, &local, &remote) != 0,
      let near = describe(local), let far = describe(remote)
    else { return nil }
    return (near, far)
  }

  /// Skips repeats, and what cannot be used.
  package func addRemote(_ remote: Candidate) {
    var address = NiceAddress()
    if remote.isUsable { names?.add(remote) }
    guard remote.isUsable, nice_address_set_from_string(&address, remote.address) != 0, !address.isIPv6LinkLocal,
      knownRemotes.count < Self.mostRemoteCandidates, knownRemotes.insert("\(address.text) \(remote.port)").inserted,
      let candidate = nice_candidate_new(remote.kind.niceType)
    else { return }
    defer { nice_candidate_free(candidate) }
    nice_address_set_port(&address, guint(remote.port))
    (candidate.pointee.addr, candidate.pointee.priority) = (address, remote.priority)
    (candidate.pointee.stream_id, candidate.pointee.component_id) = (stream, Self.component)
    candidate.pointee.transport = NICE_CANDIDATE_TRANSPORT_UDP
    withUnsafeMutableBytes(of: &candidate.pointee.foundation) {
      $0.copyBytes(from: remote.foundation.utf8.prefix($0.count - 1))
    }
    var list = GSList(data: candidate, next: nil)
    nice_agent_set_remote_candidates(agent.opaque, stream, Self.component, &list)
  }

  /// A datagram that cannot leave is dropped, as it would be anywhere else on the path.
  package func send(_ datagram: UnsafeRawBufferPointer) {
    guard !isClosed else { return }
    if isCollecting { return direct?.add(datagram, using: loop.scratch) ?? () }
    let bytes = datagram.baseAddress?.assumingMemoryBound(to: gchar.self)
    nice_agent_send(agent.opaque, stream, Self.component, guint(datagram.count), bytes)
  }

  /// The datagrams that `body` sends may leave together. A few connections gain nothing by that, and do without.
  package func sendingTogether(_ body: () -> Void) {
    guard loop.isCrowded else { return body() }
    isCollecting = direct != nil
    body()
    isCollecting = false
    direct?.flush(loop.scratch)
  }

  package func nextEvent() -> Event? {
    guard !events.isEmpty else { return nil }
    if case .connected = events[0] { names.take()?.close() }
    return events.removeFirst()
  }

  /// Replaces `datagram` with the next one received, and says whether there was one.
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
    (isClosed, events, direct) = (true, [], nil)
    for handler in handlers { g_signal_handler_disconnect(agent.raw, handler) }
    (guest.afterDispatch, guest.onBypass, guest.bypassed) = (nil, nil, nil)
    names.take()?.close()
    let closed: GAsyncReadyCallback = { _, _, data in
      let agent = Unmanaged<ICEAgent>.fromOpaque(data!).takeRetainedValue()
      agent.guest.afterDispatch = agent.finishClosing
    }
    onClosed = completion
    guest.whileDefault { nice_agent_close_async(agent.opaque, closed, Unmanaged.passRetained(self).toOpaque()) }
  }

  private func renewDirectPath() {
    guard hasNewPair || direct?.isClosed == true else { return }
    (direct, hasNewPair) = (DirectPath(of: agent, stream: stream, component: Self.component), false)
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
    if let (_, address) = servers.entries.first(where: { $0.server.kind == .stun }) {
      shim_object_set_string(agent.raw, "stun-server", address.host)
      shim_object_set_int(agent.raw, "stun-server-port", Int32(max(1, address.port)))
    }
    for (server, address) in servers.entries where server.kind != .stun {
      nice_agent_set_relay_info(
        agent.opaque, stream, Self.component, address.host, guint(max(1, address.port)), server.user, server.password,
        server.kind == .turnOverUDP ? NICE_RELAY_TYPE_TURN_UDP : NICE_RELAY_TYPE_TURN_TCP)
    }
  }

  private func describe(_ candidate: UnsafeMutablePointer<NiceCandidate>?) -> Candidate? {
    takeString(nice_agent_generate_local_candidate_sdp(agent.opaque, candidate)).flatMap { try? Candidate(parsing: $0) }
  }

  private func announce(_ found: UnsafeMutablePointer<NiceCandidate>?) {
    guard var candidate = describe(found), candidate.kind != .prflx else { return }
    if network.isRelayOnly { candidate.extensions = ["raddr", "0.0.0.0", "rport", "0"] }
    events.append(.candidate(candidate))
    guard candidate.kind == .host, let outside = network.publicAddress,
      outside.contains(":") == candidate.address.contains(":")
    else { return }
    (candidate.kind, candidate.extensions) = (.srflx, ["raddr", candidate.address, "rport", String(candidate.port)])
    (candidate.address, candidate.foundation) = (outside, "p" + candidate.foundation)
    candidate.priority = 100 << 24 | candidate.priority & 0xFF_FFFF
    events.append(.candidate(candidate))
  }

  private func connectCallbacks() {
    let found: @convention(c) (OpaquePointer?, UnsafeMutablePointer<NiceCandidate>?, gpointer?) -> Void = {
      callbackOwner($2, as: ICEAgent.self).announce($1)
    }
    let gathered: @convention(c) (OpaquePointer?, guint, gpointer?) -> Void = { _, _, data in
      callbackOwner(data, as: ICEAgent.self).events.append(.gatheringFinished)
    }
    let changed: @convention(c) (OpaquePointer?, guint, guint, guint, gpointer?) -> Void = { _, _, _, state, data in
      switch NiceComponentState(state) {
      case NICE_COMPONENT_STATE_CONNECTED, NICE_COMPONENT_STATE_READY:
        callbackOwner(data, as: ICEAgent.self).events.append(.connected)
      case NICE_COMPONENT_STATE_FAILED: callbackOwner(data, as: ICEAgent.self).events.append(.failed)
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

extension Candidate {
  /// peerd has no use for TCP candidates, or for the RTCP component that Kurento lists despite rtcp-mux.
  package var isUsable: Bool { transport == "udp" && component == 1 && port != 0 }
}

extension Candidate.Kind {
  fileprivate var niceType: NiceCandidateType {
    switch self {
    case .host: NICE_CANDIDATE_TYPE_HOST
    case .srflx: NICE_CANDIDATE_TYPE_SERVER_REFLEXIVE
    case .prflx: NICE_CANDIDATE_TYPE_PEER_REFLEXIVE
    case .relay: NICE_CANDIDATE_TYPE_RELAYED
    }
  }
}
