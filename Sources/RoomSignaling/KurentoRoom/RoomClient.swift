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
  /// Timeouts, access and limits.
  public struct Configuration: Sendable {
    /// Which certificates to accept.
    public var trust = TLSTrust.system
    /// Sent as a bearer token when connecting.
    public var token: String?
    /// Whether to try `resume` for three seconds before reporting a lost socket. Media goes on meanwhile.
    public var resumesAutomatically = false
    /// For connecting, joining and pings.
    public var timeout = Duration.seconds(5)
    /// For the other requests, which can queue for 30 s behind a slow media server.
    public var mediaTimeout = Duration.seconds(35)
    /// The time between pings.
    public var pingInterval = Duration.seconds(3)
    /// Kurento 6.6 closes the socket on a larger message.
    public var largestMessage = MessageLimit.kurento

    /// The defaults.
    public init() {}
  }

  /// How long a server that does not answer may hold up leaving.
  nonisolated static let maxFarewellWait = Duration.seconds(1)
  private static let maxWaitingEvents = 4096
  private nonisolated static let maxResumeTime = Duration.seconds(3)

  /// The room's name.
  public nonisolated let room: String
  /// The name that it joins under.
  public nonisolated let user: String
  /// For one reader. If it falls 4096 events behind, the oldest are dropped. It ends on leaving.
  public nonisolated let events: AsyncStream<RoomEvent>

  /// Everyone else. After `resume` it may be stale, since the server does not repeat what was missed.
  public var participants: [Participant] { roster.participants }

  /// Whether its socket is open.
  public var isConnected: Bool { rpc.isConnected }

  nonisolated let roster: LiveRoster
  /// For a client that waits for publishers. When it should leave Kurento's room and join again, it raises
  /// `.disconnected` with a `DeadPipeline`.
  var watchesPipeline = false
  /// Known after `join`.
  private(set) var isKurento = true

  private let rpc: JSONRPCClient
  private let configuration: Configuration
  private let eventSink: AsyncStream<RoomEvent>.Continuation
  private var sessionID: String?
  private var pinger: Task<Void, Never>?
  /// Settled when the last attempt to resume the session is over.
  private var resumed: Promise<Void>?
  private var negotiatedEndpoints: Set<String> = []
  private var unsent = HeldCandidates<String>()

  /// Checks the names and the URL. Nothing is sent until `join`.
  public convenience init(url: String, room: String, user: String, configuration: Configuration = Configuration())
    throws
  {
    try Self.check(room: room, user: user)
    try Self.checkForKurento(user: user)
    try self.init(anyServerAt: url, room: room, user: user, configuration: configuration)
  }

  /// Leaves it to the caller to check the user's name for Kurento, once the server is known.
  init(anyServerAt url: String, room: String, user: String, configuration: Configuration) throws {
    try Self.check(room: room, user: user)
    var transport = JSONRPCClient.Configuration()
    transport.connectsOnCreation = false
    transport.retries = 0
    transport.timeout = configuration.timeout
    transport.trust = configuration.trust
    transport.largestOutgoingMessage = configuration.largestMessage
    transport.token = configuration.token
    rpc = try JSONRPCClient(url: url, configuration: transport)
    self.room = room
    self.user = user
    self.configuration = configuration
    roster = LiveRoster(room: room)
    (events, eventSink) = AsyncStream.makeStream(bufferingPolicy: .bufferingNewest(Self.maxWaitingEvents))
    rpc.onNotification = { [weak self] method, params in
      // One that is unknown or malformed is ignored.
      if let notification = try? RoomAPINotification(method: method, params: params) { self?.receive(notification) }
    }
    rpc.onDisconnect = { [weak self] in self?.socketEnded($0) }
  }

  deinit { Task { [rpc] in await rpc.close() } }

  package nonisolated static func check(room: String, user: String) throws(RoomError) {
    guard !user.isEmpty, !room.isEmpty else { throw .emptyName }
  }

  static func checkForKurento(user: String) throws(RoomError) {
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
      sessionID = joined.sessionId
      negotiatedEndpoints = []
      isKurento = joined.server != embeddedServerName
      roster.reset(to: joined.value.map { ($0.id, $0.streams.isEmpty ? [] : streamNames(of: $0)) })
    }
    _ = try await RoomAPI(transport: joining).joinRoom(user: user, room: room)
    startPinging()
    return participants
  }

  /// An offer with several streams is more than Kurento takes.
  func allowLargeOffers() { rpc.configuration.largestOutgoingMessage = MessageLimit.embedded }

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

  /// Ends its own stream, and stays in the room.
  public func unpublishVideo() async throws {
    forget(endpoint: user)
    try await api.unpublishVideo()
  }

  /// Returns the SDP answer.
  public func receiveVideo(from publisher: String, offer: String) async throws -> String {
    try await receive(PublishedStream(user: publisher), offer: offer)
  }

  /// Stops receiving that user's stream.
  public func unsubscribe(from publisher: String) async throws {
    try await unsubscribe(from: PublishedStream(user: publisher))
  }

  func receive(_ stream: PublishedStream, offer: String) async throws -> String {
    try await negotiate(endpoint: stream.endpointName) {
      try await api.receiveVideoFrom(sender: stream.sender, sdpOffer: offer)
    }
  }

  func unsubscribe(from stream: PublishedStream) async throws {
    forget(endpoint: stream.endpointName)
    _ = try await api.unsubscribeFromVideo(sender: stream.sender)
  }

  /// `endpoint` is the publisher's name: your own when publishing.
  ///
  /// A candidate that reaches Kurento before its offer makes that offer fail, so it is held until the answer.
  public func send(_ candidate: ICECandidate, endpoint: String) async throws {
    guard !candidate.candidate.isEmpty else { return }
    guard negotiatedEndpoints.contains(endpoint) else { return unsent.hold(candidate, for: endpoint) }
    try await api.onIceCandidate(params: RoomCandidate(candidate, endpointName: endpoint))
  }

  /// Sends chat to everyone in the room.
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
    rpc.onDisconnect = nil
    await uncancelled { @ControlActor [self] in
      // A session that is left without a word keeps its name until it lapses.
      if let resumed { _ = try? await within(Self.maxFarewellWait) { try await resumed.value } }
      pinger.take()?.cancel()
      if sessionID.take() != nil, rpc.isConnected { try? await farewell(calls(timeout: Self.maxFarewellWait)) }
      await rpc.close()
    }
    roster.reset(to: [])
    eventSink.finish()
  }

  private func negotiate(endpoint: String, _ request: @ControlActor () async throws -> String) async throws -> String {
    // Just after an unpublish, Kurento can fail with 303 or 304 because the new endpoint is not ready. Such a request
    // did nothing, so a new one is safe.
    let whileNotReady = SteadyRetries(every: .milliseconds(300)) { failure in
      failure.number < 3 && [.endpoint, .webRTCEndpoint].contains((failure.error as? RoomError)?.code)
    }
    let answer: String
    do {
      answer = try await retrying(whileNotReady) { try await request() }
    } catch let error as RoomError where error.meansDeadPipeline && watchesPipeline && isKurento {
      raise(.disconnected(DeadPipeline.found(room: room)))
      throw error
    } catch CallError.malformedReply(let method, _) {
      throw RoomError.malformedReply(method: method)
    }
    negotiatedEndpoints.insert(endpoint)
    for candidate in unsent.release(for: endpoint) {
      Task { if negotiatedEndpoints.contains(endpoint) { try await send(candidate, endpoint: endpoint) } }
    }
    return answer
  }

  private func forget(endpoint: String) {
    negotiatedEndpoints.remove(endpoint)
    unsent.release(for: endpoint)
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
        try? await Task.sleep(for: configuration.pingInterval)
      }
    }
  }

  private func socketEnded(_ error: any Error) {
    guard configuration.resumesAutomatically, sessionID != nil else { return raise(.disconnected(error)) }
    pinger?.cancel()
    let resumed = Promise<Void>()
    // A server that has stopped answering is not waited for, since that would only delay joining afresh.
    if case .timedOut? = error as? RPCClientError { self.resumed = nil } else { self.resumed = resumed }
    pinger = Task {
      defer { resumed.succeed(()) }
      let untilRefused = SteadyRetries(every: .milliseconds(250)) {
        $0.elapsed < Self.maxResumeTime && !($0.error is RoomError)
      }
      let isResumed = (try? await retrying(untilRefused) { try await resume() }) != nil
      if !isResumed, !Task.isCancelled { raise(.disconnected(error)) }
    }
  }

  /// Only the embedded server has more than a main stream.
  private func streamNames(of member: RoomMember) -> [String?] {
    isKurento || member.streams.isEmpty ? [nil] : member.streams.map(\.streamName)
  }

  private func receive(_ notification: RoomAPINotification) {
    guard case .participantPublished(let member) = notification else { return raise(RoomEvent(notification)) }
    raise(RoomEvent(notification), streams: streamNames(of: member))
  }

  private func raise(_ event: RoomEvent, streams: [String?] = []) {
    let suspectsPipeline = watchesPipeline && isKurento && roster.current.hintsAtDeadPipeline(event)
    switch event {
    case .participantLeft(let user), .participantUnpublished(let user):
      for name in [nil] + roster.current.streamNames(of: user) {
        forget(endpoint: PublishedStream(user: user, name: name).endpointName)
      }
    case .evicted, .roomClosed:
      sessionID = nil
      negotiatedEndpoints = []
    case .disconnected: pinger.take()?.cancel()
    default: break
    }
    roster.apply(event, streams: streams)
    eventSink.yield(event)
    if suspectsPipeline { raise(.disconnected(DeadPipeline.suspected(room: room))) }
  }
}

extension RoomEvent {
  fileprivate init(_ notification: RoomAPINotification) {
    self =
      switch notification {
      case .participantJoined(let user): .participantJoined(user.id)
      case .participantLeft(let user): .participantLeft(user.name)
      case .participantPublished(let member): .participantPublished(member.id)
      case .participantUnpublished(let user): .participantUnpublished(user.name)
      case .participantEvicted: .evicted
      case .roomClosed: .roomClosed
      case .mediaError(let report): .mediaError(report.error ?? "no reason given")
      case .iceCandidate(let candidate): .iceCandidate(candidate.ice, endpoint: candidate.endpointName)
      case .sendMessage(let chat): .message(chat.message, from: chat.user)
      }
  }
}
