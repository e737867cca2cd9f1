import Basics
import PeerNet
import PeerRPC
import PeerRuntime

/// A session with Janus's core: requests and their replies, the events of each handle, and staying alive.
@ControlActor
final class JanusSession {
  typealias Listener = @ControlActor (JanusMessage) -> Void

  nonisolated static let timeout = Duration.seconds(5)
  /// How long a server that does not answer may hold up leaving.
  nonisolated static let maxFarewellWait = Duration.seconds(1)
  /// Janus would wait for 60 s. This is how soon a dead socket is found.
  private static let keepAliveInterval = Duration.seconds(3)
  private nonisolated static let maxClaimTime = Duration.seconds(5)
  private static let claimInterval = Duration.milliseconds(250)
  private nonisolated static let maxMessageSize = 4 << 20
  /// 1.1.0, the first that says which subscription a section is for.
  private static let minVersion = 1100
  /// For any other request, an `ack` only says that the result will follow.
  private static let answeredByAck: Set<String> = ["keepalive", "trickle"]

  /// The session is over, and not by `close`.
  var onLoss: ((any Error) -> Void)?
  /// The session has moved to a new socket. Media went on, but events may have been missed.
  var onClaim: (() async throws -> Void)?
  private(set) var serverVersion = ""

  private let access: RoomAccess
  private let url: WebURL
  private var socket: WebSocket?
  private var id: Int?
  private var listeners: [Int: Listener] = [:]
  private var waiting: [String: (verb: String, reply: Promise<JanusMessage>)] = [:]
  private var lastTransaction = 0
  /// Sends keepalives, or else claims the session back.
  private var keeper: Task<Void, any Error>?
  /// While it is being claimed, requests wait for this.
  private var claimed: Promise<Void>?

  init(at access: RoomAccess) throws(NetworkError) {
    self.access = access
    url = try WebURL(webSocket: access.address)
  }

  /// Whether there is a Janus at that address. It needs no secret.
  static func answers(at access: RoomAccess) async -> Bool {
    guard let session = try? JanusSession(at: access), (try? await session.connect()) != nil else { return false }
    let info = try? await session.exchange("info")
    await session.close()
    return info?.verb == "server_info"
  }

  /// Call `close` even if it throws.
  func open() async throws {
    try await connect()
    let info = try await exchange("info").json
    guard let version = info["version"]?.integer else { throw JanusError.malformedReply(to: "info") }
    serverVersion = info["version_string"]?.string?.excerpt(20) ?? String(version)
    guard version >= Self.minVersion else {
      throw JanusError("Janus \(serverVersion) is too old. Upgrade the server to 1.1 or later.")
    }
    id = try newID(in: await exchange("create"), for: "create")
    keepAlive()
  }

  /// Returns a new handle of the VideoRoom plugin. `listener` sees all of its messages in order, replies included,
  /// before whoever awaits them.
  func attach(listener: @escaping Listener) async throws -> Int {
    let handle = try newID(in: await request("attach", ["plugin": "janus.plugin.videoroom"]), for: "attach")
    listeners[handle] = listener
    return handle
  }

  /// It also closes the handle's connection, and takes its participant out of the room.
  func detach(_ handle: Int) async {
    listeners[handle] = nil
    _ = try? await within(Self.maxFarewellWait) { try await self.request("detach", to: handle) }
  }

  /// Asks the plugin. `jsep` is an offer or an answer.
  @discardableResult
  func message(_ body: JSONObject, jsep: JSONValue? = nil, to handle: Int) async throws -> JanusMessage {
    var members: JSONObject = ["body": .object(body)]
    members["jsep"] = jsep
    return try await request("message", members, to: handle)
  }

  func trickle(_ ice: ICECandidate, to handle: Int) async throws {
    let candidate: JSONValue = [
      "candidate": .string(ice.candidate), "sdpMLineIndex": JSONValue(ice.sdpMLineIndex ?? 0),
    ]
    _ = try await request("trickle", ["candidate": candidate], to: handle)
  }

  /// Frees all that the session holds.
  @Sendable func close() async {
    onLoss = nil
    onClaim = nil
    listeners = [:]
    keeper.take()?.cancel()
    await uncancelled { @ControlActor [self] in
      if id != nil { _ = try? await within(Self.maxFarewellWait) { try await self.exchange("destroy") } }
      end(with: RPCClientError.notConnected(url: url.description))
    }
  }

  // MARK: Requests

  private func request(_ verb: String, _ members: JSONObject = [:], to handle: Int? = nil) async throws -> JanusMessage
  {
    try await claimed?.value
    var members = members
    members["handle_id"] = handle.map { JSONValue($0) }
    return try await exchange(verb, members)
  }

  private func exchange(_ verb: String, _ members: JSONObject = [:]) async throws -> JanusMessage {
    guard let socket else { throw RPCClientError.notConnected(url: url.description) }
    lastTransaction += 1
    let transaction = String(lastTransaction)
    var request = members
    request["janus"] = .string(verb)
    request["transaction"] = .string(transaction)
    request["session_id"] = id.map { JSONValue($0) }
    request["apisecret"] = access.apiSecret.map(JSONValue.string)
    request["token"] = access.apiToken.map(JSONValue.string)

    let reply = Promise<JanusMessage>()
    waiting[transaction] = (verb, reply)
    defer { waiting[transaction] = nil }
    let name = members["body"]?["request"]?.string ?? verb
    // The request itself has secrets in it.
    Log.debug("> \(name), transaction \(transaction) \(members["jsep"]?.description ?? "")")
    socket.send(JSONValue.object(request).description)
    guard let message = try await within(Self.timeout, { try await reply.value }) else {
      throw RPCClientError.timedOut(method: name, after: Self.timeout)
    }
    if let error = message.error { throw error }
    return message
  }

  private func receive(_ text: String) {
    Log.debug("< \(text)")
    guard let message = JanusMessage(parsing: text) else { return }
    if message.verb == "timeout" { return end(with: SessionError.goneAtServer) }
    if let sender = message.sender { listeners[sender]?(message) }
    guard let transaction = message.transaction, let (verb, reply) = waiting[transaction] else { return }
    if message.verb != "ack" || Self.answeredByAck.contains(verb) { reply.succeed(message) }
  }

  private func newID(in reply: JanusMessage, for request: String) throws(JanusError) -> Int {
    guard let id = reply.json["data"]?["id"]?.integer else { throw .malformedReply(to: request) }
    return id
  }

  // MARK: The socket

  private func connect() async throws {
    let opened = try await within(Self.timeout) { [url, trust = access.trust] in
      try await WebSocket.connect(
        to: url, trusting: trust, token: nil, subprotocol: "janus-protocol", maxMessageSize: Self.maxMessageSize)
    }
    guard let opened else { throw NetworkError.noAnswer(url: url.description, after: Self.timeout) }
    socket.take()?.close()
    socket = opened
    Task {
      let ending = await opened.read(receive)
      guard socket === opened else { return }
      socketBroke(RPCClientError.connectionLost(url: url.description, reason: ending.description))
    }
  }

  private func keepAlive() {
    keeper = Task {
      while true {
        try await Task.sleep(for: Self.keepAliveInterval)
        do {
          _ = try await exchange("keepalive")
        } catch let refusal as JanusError {
          return end(with: refusal)
        } catch  where !Task.isCancelled {
          return socketBroke(error)
        }
      }
    }
  }

  private func socketBroke(_ error: any Error) {
    dropSocket(failingRequestsWith: error)
    guard claimed == nil else { return }
    guard onClaim != nil else { return end(with: error) }
    keeper?.cancel()
    claimed = Promise()
    keeper = Task { await claim(after: error) }
  }

  /// Janus keeps a session without its socket only if `reclaim_session_timeout` is set.
  private func claim(after breakage: any Error) async {
    let untilRefused = SteadyRetries(every: Self.claimInterval) {
      $0.elapsed < Self.maxClaimTime && !($0.error is JanusError)
    }
    do {
      try await retrying(untilRefused) {
        try await connect()
        _ = try await exchange("claim")
      }
      try Task.checkCancellation()
      Log.info("The socket to \(url) broke, and the session has been claimed on a new one.")
      claimed.take()?.succeed(())
      keepAlive()
      try await onClaim?()
    } catch {
      end(with: breakage)
    }
  }

  private func dropSocket(failingRequestsWith error: any Error) {
    socket.take()?.close()
    for request in waiting.values { request.reply.fail(error) }
  }

  private func end(with error: any Error) {
    keeper.take()?.cancel()
    claimed.take()?.fail(error)
    id = nil
    onClaim = nil
    dropSocket(failingRequestsWith: error)
    onLoss.take()?(error)
  }
}
