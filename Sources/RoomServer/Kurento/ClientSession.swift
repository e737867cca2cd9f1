import Basics
import Interfaces
import PeerNet
import PeerRPC
import PeerRuntime

struct MethodOutcome {
  let result: JSONValue
  /// What has to follow the reply, such as the candidates that belong to an answer.
  let afterReply: (() -> Void)?
}

/// The service that a session speaks: Room or Tree.
@ControlActor
protocol SessionMethods: Sendable {
  /// Whether the session is worth keeping for a while after its socket breaks.
  var outlivesSocket: Bool { get }

  func run(_ method: String, params: JSONValue) async throws -> MethodOutcome
  func leave()
}

/// One client's side of Kurento's JSON-RPC dialect: requests in order, pings, and a grace period without a socket.
@ControlActor
final class ClientSession {
  private typealias Request = (id: JSONValue, method: String, params: JSONValue, size: Int)

  private static let gracePeriod = Duration.seconds(10)
  private static let maxQueuedRequests = 512
  private static let maxQueuedBytes = 2 << 20
  private static let maxRememberedReplies = 64
  /// Enough to tell the methods apart, however long a name a client sends.
  private static let maxRememberedMethodLength = 32
  /// In milliseconds.
  private static let pingIntervals: ClosedRange<Int64> = 100...600_000
  private static let maxMissedPings = 3

  let id = randomToken(length: 26)
  /// Only a socket with the same one can resume the session.
  let grant: Grant
  private let onEnd: (String) -> Void
  private var methods: (any SessionMethods)?
  private var socket: WebSocket?
  private var queue = Queue<Request>()
  private var queuedBytes = 0
  private var isWorking = false
  /// Kurento's iOS client resends a slow request under the same id. A nil reply is still being worked on.
  private var replies: [(id: Int, method: String, text: String?)] = []
  private var pingInterval: Duration?
  private var timer: Task<Void, any Error>?

  init(under grant: Grant, speaking service: (ClientSession) -> any SessionMethods, onEnd: @escaping (String) -> Void) {
    self.grant = grant
    self.onEnd = onEnd
    methods = service(self)
  }

  var isDetached: Bool { socket == nil }

  func attach(to socket: WebSocket) {
    self.socket?.close()
    self.socket = socket
    replies = []
    pingInterval = nil
    timer.take()?.cancel()
  }

  func detach(from socket: WebSocket, mayReturn: Bool) {
    guard self.socket === socket else { return }
    self.socket = nil
    if mayReturn && methods?.outlivesSocket == true { end(after: Self.gracePeriod) } else { end() }
  }

  func end() {
    timer.take()?.cancel()
    methods.take()?.leave()
    socket.take()?.close()
    queue.removeAll()
    onEnd(id)
  }

  func notify(_ notification: RoomAPINotification) { notify(notification.method, params: notification.params) }

  func notify(_ method: String, params: JSONValue?) {
    socket?.send(JSONRPCMessage.notification(method: method, params: params).description)
  }

  /// `size` is that of the whole message, any part of which may be large.
  func receive(id: JSONValue, method: String, params: JSONValue, size: Int) {
    let request = (id: id, method: method, params: params, size: size)
    switch method {
    case "ping":
      // The first ping arms the watchdog. A client that never pings is never expected to.
      let ping = (try? SessionAPIPingParams(decoding: params)) ?? SessionAPIPingParams()
      pingInterval = pingInterval ?? .milliseconds(ping.interval.clamped(to: Self.pingIntervals))
      end(after: (pingInterval ?? .zero) * Self.maxMissedPings + Self.gracePeriod)
      reply(to: request, .success(["value": "pong"]))
    case "connect":
      guard let wanted = params["sessionId"]?.string else {
        return reply(to: request, .success(["value": "OK", "server": .string(embeddedServerName)]))
      }
      let refusal = JSONRPCError(.reconnection, "reconnection error")
      reply(to: request, wanted == self.id ? .success(["value": "reconnection successful"]) : .failure(refusal))
    case "closeSession":
      socket?.send(JSONRPCMessage.response(id: id, .success("bye")).description)
      end()
    default:
      enqueue(request)
    }
  }

  private func enqueue(_ request: Request) {
    if let earlier = replies.first(where: { $0.id == request.id.integer && $0.method == request.method }) {
      if let text = earlier.text { socket?.send(text) }
      return
    }
    guard queue.count < Self.maxQueuedRequests, queuedBytes < Self.maxQueuedBytes else {
      return reply(
        to: request, .failure(JSONRPCError(.other, "Too many requests are waiting. Wait for their replies.")))
    }
    if let id = request.id.integer, !request.method.hasSuffix("IceCandidate") {
      let method = String(request.method.unicodeScalars.prefix(Self.maxRememberedMethodLength))
      replies = replies.suffix(Self.maxRememberedReplies - 1) + [(id, method, nil)]
    }
    queue.append(request)
    queuedBytes += request.size
    guard !isWorking else { return }
    isWorking = true
    Task { await work() }
  }

  private func work() async {
    while let methods, let request = queue.popFirst() {
      queuedBytes -= request.size
      do {
        let outcome = try await methods.run(request.method, params: request.params)
        reply(to: request, .success(outcome.result.object ?? [:]))
        outcome.afterReply?()
      } catch {
        reply(to: request, .failure(JSONRPCError(roomRefusal: error)))
      }
    }
    isWorking = false
  }

  private func reply(to request: Request, _ outcome: Result<JSONObject, JSONRPCError>) {
    let result = outcome.map { members in
      var members = members
      if request.method != "ping" { members["sessionId"] = .string(id) }
      return JSONValue.object(members)
    }
    let text = JSONRPCMessage.response(id: request.id, result).description
    if let index = replies.firstIndex(where: { $0.id == request.id.integer && $0.method == request.method }) {
      replies[index].text = text
    }
    socket?.send(text)
  }

  private func end(after wait: Duration) {
    timer?.cancel()
    timer = Task {
      try await Task.sleep(for: wait)
      try Task.checkCancellation()
      end()
    }
  }
}
