import Basics
import Interfaces
import PeerNet
import PeerRPC
import PeerRuntime

/// One user in one Kurento room. A process can have any number.
///
/// Kurento runs a repeated request again, so nothing is resent.
@ControlActor
public final class RoomClient {
  public struct Configuration: Sendable {
    public var trust = TLSTrust.system
    public var token: String?
    /// Whether to try `resume` for three seconds before reporting a lost socket. Media goes on meanwhile.
    public var resumesAutomatically = false
    /// For connecting, joining and pings.
    public var timeout = Duration.seconds(5)
    /// For the other requests, which can queue for 30 s behind a slow media server.
    public var mediaTimeout = Duration.seconds(35)
    public var pingInterval = Duration.seconds(3)
    /// Kurento 6.6 closes the socket on a larger message.
    public var largestMessage = 8192

    public init() {}
  }

  public nonisolated let room: String
  public nonisolated let user: String
  /// For one reader. If it falls 4096 events behind, the oldest are dropped. It ends on leaving.
  public nonisolated let events: AsyncStream<RoomEvent>

  /// Everyone else. After `resume` it may be stale, since the server does not repeat what was missed.
  public var participants: [Participant] { roster.participants }

  /// Sees each event before the next message is handled.
  package var observers: [ObjectIdentifier: (RoomEvent) -> Void] = [:]
  /// Known after `join`.
  private(set) var isKurento = true

  private let rpc: JSONRPCClient
  private let configuration: Configuration
  private let eventSink: AsyncStream<RoomEvent>.Continuation
  private var roster = Roster()
  private var sessionID: String?
  private var pinger: Task<Void, Never>?
  private var negotiatedEndpoints: Set<String> = []
  private var watchesPipeline = false
  private var heldCandidates: [String: [ICECandidate]] = [:]

  /// Checks the names and the URL. Nothing is sent until `join`.
  public init(url: String, room: String, user: String, configuration: Configuration = Configuration()) throws {
    try Self.check(room: room, user: user)
    var transport = JSONRPCClient.Configuration()
    (transport.connectsOnCreation, transport.retries, transport.timeout) = (false, 0, configuration.timeout)
    (transport.trust, transport.largestOutgoingMessage) = (configuration.trust, configuration.largestMessage)
    transport.token = configuration.token
    rpc = try JSONRPCClient(url: url, configuration: transport)
    (self.room, self.user, self.configuration) = (room, user, configuration)
    (events, eventSink) = AsyncStream.makeStream(bufferingPolicy: .bufferingNewest(4096))
    rpc.onNotification = { [weak self] method, params in
      if let event = RoomEvent(method: method, params: params) { self?.raise(event) }
    }
    rpc.onDisconnect = { [weak self] in self?.socketEnded($0) }
  }

  deinit { Task { [rpc] in await rpc.close() } }

  package nonisolated static func check(room: String, user: String) throws(RoomError) {
    guard !user.isEmpty, !room.isEmpty else { throw .emptyName }
    guard !user.unicodeScalars.contains("_") else { throw .underscoreInName(user) }
  }

  /// Connects, joins, and returns who is there.
  @discardableResult
  public func join() async throws -> [Participant] {
    try await rpc.connect()
    // The roster is set as the reply is read, so that no notification can overtake it.
    let joining = calls(timeout: configuration.timeout) { [self] result in
      guard let joined = try? RoomAPIJoinRoomResult(decoding: result) else {
        throw RoomError.malformedReply(method: "joinRoom")
      }
      guard joined.value.count <= Roster.maxParticipants else {
        throw RoomError.tooManyParticipants(limit: Roster.maxParticipants)
      }
      (roster, sessionID, negotiatedEndpoints) = (Roster(), joined.sessionId, [])
      isKurento = joined.server != embeddedServerName
      for member in joined.value { roster.set(member.id, streams: member.streams.isEmpty ? [] : [nil]) }
    }
    _ = try await RoomAPI(transport: joining).joinRoom(user: user, room: room)
    startPinging()
    return participants
  }

  /// For a client that waits for publishers. When it should leave and join again, it raises `.disconnected` with a
  /// `DeadPipeline`.
  package func watchPipeline() { watchesPipeline = isKurento }

  /// Takes the session to a new socket, within the 10 s that the server keeps it. Error 40007 means: join afresh.
  public func resume() async throws {
    try await rpc.connect()
    _ = try await SessionAPI(transport: calls(timeout: configuration.timeout)).connect(sessionId: sessionID ?? "")
    startPinging()
  }

  /// Returns the SDP answer. With `loopback` the media comes back on the same connection, so offer to receive too.
  public func publishVideo(offer: String, loopback: Bool = false) async throws -> String {
    try await negotiate(endpoint: user) { try await api.publishVideo(sdpOffer: offer, doLoopback: loopback) }
  }

  public func unpublishVideo() async throws {
    forget(endpoint: user)
    try await api.unpublishVideo()
  }

  /// Returns the SDP answer.
  public func receiveVideo(from publisher: String, offer: String) async throws -> String {
    try await negotiate(endpoint: publisher) {
      try await api.receiveVideoFrom(sender: RoomStream.webcam.sender(publisher), sdpOffer: offer)
    }
  }

  public func unsubscribe(from publisher: String) async throws {
    forget(endpoint: publisher)
    _ = try await api.unsubscribeFromVideo(sender: RoomStream.webcam.sender(publisher))
  }

  /// `endpoint` is the publisher's name: your own when publishing.
  ///
  /// A candidate that reaches Kurento before its offer makes that offer fail, so it is held until the answer.
  public func send(_ candidate: ICECandidate, endpoint: String) async throws {
    guard !candidate.candidate.isEmpty else { return }
    guard negotiatedEndpoints.contains(endpoint) else {
      heldCandidates[endpoint] = heldCandidates[endpoint, default: []].suffix(63) + [candidate]
      return
    }
    try await api.onIceCandidate(params: RoomCandidate(candidate, endpointName: endpoint))
  }

  public func sendMessage(_ text: String) async throws {
    try await api.sendMessage(userMessage: user, roomMessage: room, message: text)
  }

  /// For a server that extends Room. The stock one refuses it.
  @discardableResult
  public func customRequest(_ params: JSONObject) async throws -> JSONValue {
    try await api.customRequest(params: .object(params))
  }

  /// Leaves the room and closes the socket. A server that does not answer is given a second.
  public func leave() async { await end { try await RoomAPI(transport: $0).leaveRoom() } }

  /// Ends the session at once, ahead of any request that is queued at the server.
  public func closeSession() async { await end { _ = try await SessionAPI(transport: $0).closeSession() } }

  private func end(with farewell: @escaping @ControlActor (RoomCalls) async throws -> Void) async {
    pinger.take()?.cancel()
    rpc.onDisconnect = nil
    await uncancelled { @ControlActor [self] in
      if sessionID.take() != nil, rpc.isConnected { try? await farewell(calls(timeout: .seconds(1))) }
      await rpc.close()
    }
    roster = Roster()
    eventSink.finish()
  }

  /// Just after an unpublish, Kurento can fail with 303 or 304 because the new endpoint is not ready. Such a request
  /// did nothing, so a new one is safe.
  private func negotiate(endpoint: String, triesLeft: Int = 3, _ request: @ControlActor () async throws -> String)
    async throws -> String
  {
    let answer: String
    do {
      answer = try await request()
    } catch let error as RoomError where triesLeft > 1 && (error.code == .endpoint || error.code == .webRTCEndpoint) {
      try await Task.sleep(for: .milliseconds(300))
      return try await negotiate(endpoint: endpoint, triesLeft: triesLeft - 1, request)
    } catch let error as RoomError where error.meansDeadPipeline && watchesPipeline {
      raise(.disconnected(DeadPipeline.found(room: room)))
      throw error
    } catch CallError.malformedReply(let method, _) {
      throw RoomError.malformedReply(method: method)
    }
    negotiatedEndpoints.insert(endpoint)
    for candidate in heldCandidates.removeValue(forKey: endpoint) ?? [] {
      Task { if negotiatedEndpoints.contains(endpoint) { try await send(candidate, endpoint: endpoint) } }
    }
    return answer
  }

  private func forget(endpoint: String) {
    negotiatedEndpoints.remove(endpoint)
    heldCandidates[endpoint] = nil
  }

  private var api: RoomAPI { RoomAPI(transport: calls(timeout: configuration.mediaTimeout)) }

  private func calls(timeout: Duration, read: @escaping @ControlActor (JSONValue) throws -> Void = { _ in })
    -> RoomCalls
  {
    RoomCalls(rpc: rpc, timeout: timeout, read: read)
  }

  private func startPinging() {
    pinger?.cancel()
    pinger = Task { [weak self, rpc, configuration] in
      while !Task.isCancelled {
        do {
          _ = try await SessionAPI(transport: rpc).ping(interval: configuration.pingInterval.ticks(rate: 1000))
        } catch RPCClientError.timedOut(let method, let wait) {
          await rpc.close()
          self?.socketEnded(RPCClientError.timedOut(method: method, after: wait))
        } catch {}  // An error in reply still shows that the server is there.
        // Many clients in one process ping in eight groups, since each wake-up makes GLib poll all of their sockets.
        let step = max(configuration.pingInterval.inNanoseconds / 8, 1)
        try? await Task.sleep(for: configuration.pingInterval - .nanoseconds(Instant.now.nanoseconds % step))
      }
    }
  }

  private func socketEnded(_ error: any Error) {
    guard configuration.resumesAutomatically, sessionID != nil else { return raise(.disconnected(error)) }
    pinger?.cancel()
    pinger = Task {
      let deadline = Instant.now + .seconds(3)
      while .now < deadline, !Task.isCancelled {
        do {
          return try await resume()
        } catch is RoomError {
          break
        } catch {
          try? await Task.sleep(for: .milliseconds(250))
        }
      }
      if !Task.isCancelled { raise(.disconnected(error)) }
    }
  }

  private func raise(_ event: RoomEvent) {
    let suspectsPipeline = watchesPipeline && roster.hintsAtDeadPipeline(event)
    roster.apply(event)
    switch event {
    case .participantLeft(let name), .participantUnpublished(let name): forget(endpoint: name)
    case .evicted, .roomClosed: (sessionID, negotiatedEndpoints) = (nil, [])
    case .disconnected: pinger.take()?.cancel()
    default: break
    }
    for observer in observers.values { observer(event) }
    eventSink.yield(event)
    if suspectsPipeline { raise(.disconnected(DeadPipeline.suspected(room: room))) }
  }
}
