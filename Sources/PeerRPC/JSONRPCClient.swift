import Basics
import PeerNet
import PeerRuntime

/// Why a JSON-RPC call got no answer.
public enum RPCClientError: DescribedError, Sendable, Equatable {
  case notConnected(url: String)
  case connectionLost(url: String, reason: String)
  case timedOut(method: String, after: Duration)
  case messageTooLarge(method: String, bytes: Int, limit: Int)

  /// What went wrong, for a person to read.
  public var description: String {
    switch self {
    case .notConnected(let url): "There is no connection to \(url). Connect first."
    case .connectionLost(let url, let reason): "The connection to \(url) was lost: \(reason). Check the server's log."
    case .timedOut(let method, let wait):
      "The server did not answer \(method.quoted) in \(wait.spoken). Check that it is the right kind of server, and not overloaded."
    case .messageTooLarge(let method, let bytes, let limit):
      "The \(method.quoted) message has \(bytes) bytes, and the server may take only \(limit). Send less at a time."
    }
  }
}

/// A JSON-RPC 2.0 client over a WebSocket. Parameters are named (an object) or positional (an array).
@ControlActor
public final class JSONRPCClient {
  /// Timeouts, access and limits.
  public struct Configuration: Sendable {
    /// For each try of a request, and for connecting.
    public var timeout = Duration.seconds(5)
    /// How often a request that timed out is sent again, under the same id.
    public var retries = 1
    /// Whether to start connecting at once. Requests wait for the connection.
    public var connectsOnCreation = true
    /// Which certificates to accept.
    public var trust = TLSTrust.system
    /// Sent as a bearer token when connecting.
    public var token: String?
    /// In bytes. A larger incoming message ends the connection, and a larger outgoing one is refused.
    public var largestIncomingMessage = 1 << 20
    /// In bytes. A larger message is refused.
    public var largestOutgoingMessage = 1 << 20

    /// The defaults.
    public init() {}
  }

  /// The handlers run on the control actor, in the order in which messages arrive.
  public var onNotification: (@ControlActor (_ method: String, _ params: JSONValue?) -> Void)?
  /// Answers the server's requests. Throw `JSONRPCError` or `DispatchError` to choose the error.
  public var onRequest: (@ControlActor (_ method: String, _ params: JSONValue?) async throws -> JSONValue)?
  /// Not called after `close`.
  public var onDisconnect: (@ControlActor (RPCClientError) -> Void)?

  private static let maxIncomingRequests = 64

  private let url: WebURL
  package var configuration: Configuration
  private var connecting: Task<Void, any Error>?
  private var open: (socket: WebSocket, reader: Task<Void, Never>)?
  private let pending = PendingRequests()
  private var incomingRequests = 0

  /// `http` may stand for `ws`, and `https` for `wss`.
  public init(url: String, configuration: Configuration = Configuration()) throws(NetworkError) {
    self.url = try WebURL(webSocket: url, orHTTP: true)
    self.configuration = configuration
    if configuration.connectsOnCreation { startConnecting() }
  }

  /// Whether its socket is open.
  public var isConnected: Bool { open != nil }

  /// Connects, or connects again after the connection ended.
  public func connect() async throws {
    if connecting == nil { startConnecting() }
    do {
      try await awaitConnection()
    } catch {
      connecting = nil
      throw error
    }
  }

  /// Returns the result, or throws the server's `JSONRPCError`. Pass `retries: 0` for what is unsafe to run twice.
  @discardableResult
  public func request(_ method: String, params: JSONValue? = nil, timeout: Duration? = nil, retries: Int? = nil)
    async throws -> JSONValue
  {
    try await request(method, params: params, timeout: timeout, retries: retries) { $0 }
  }

  /// `read` sees the result before any later message is handled, so state that it sets cannot be overtaken.
  package func request<Value: Sendable>(
    _ method: String, params: JSONValue?, timeout: Duration?, retries: Int?,
    read: @escaping @ControlActor (JSONValue) throws -> Value
  ) async throws -> Value {
    if open == nil { try await awaitConnection() }
    return try await pending.request(
      method, params: params, timeout: timeout ?? configuration.timeout, retries: retries ?? configuration.retries,
      read: read, send: { message, _ in try send(message, method: method) })
  }

  /// Sends a notification, which has no reply.
  public func notify(_ method: String, params: JSONValue? = nil) async throws {
    if open == nil { try await awaitConnection() }
    try send(.notification(method: method, params: params), method: method)
  }

  /// Requests that are waiting fail.
  public func close() async {
    let attempt = connecting
    attempt?.cancel()
    _ = await attempt?.result
    connecting = nil
    open?.socket.close()
    await open?.reader.value
  }

  private func startConnecting() {
    connecting = Task { [url, configuration] in
      let socket = try await within(configuration.timeout) {
        try await WebSocket.connect(
          to: url, trusting: configuration.trust, token: configuration.token,
          maxMessageSize: configuration.largestIncomingMessage)
      }
      guard let socket else {
        throw NetworkError.noAnswer(url: url.description, after: configuration.timeout)
      }
      open = (socket, Task { ended(await socket.read(receive)) })
    }
  }

  private func awaitConnection() async throws {
    guard let connecting else { throw RPCClientError.notConnected(url: url.description) }
    let outcome = Promise<Void>()
    Task { outcome.settle(await connecting.result) }
    try await outcome.value
  }

  private func send(_ message: JSONRPCMessage, method: String) throws(RPCClientError) {
    guard let open else { throw .notConnected(url: url.description) }
    let text = message.description
    guard text.utf8.count <= configuration.largestOutgoingMessage else {
      throw .messageTooLarge(method: method, bytes: text.utf8.count, limit: configuration.largestOutgoingMessage)
    }
    Log.debug("> \(text)")
    open.socket.send(text)
  }

  private func receive(_ text: String) {
    Log.debug("< \(text)")
    switch pending.receive(text) {
    case .notification(let method, let params): onNotification?(method, params)
    case .request(let id, let method, let params): answer(id: id, method: method, params: params)
    case .reply, .lateReply, .unexpectedReply, .malformed: break
    }
  }

  private func answer(id: JSONValue, method: String, params: JSONValue?) {
    let socket = open?.socket
    func reply(_ result: Result<JSONValue, JSONRPCError>) {
      socket?.send(JSONRPCMessage.response(id: id, result).description)
    }
    guard let onRequest else { return reply(.failure(.methodNotFound(method))) }
    guard incomingRequests < Self.maxIncomingRequests else {
      return reply(
        .failure(
          JSONRPCError(
            code: JSONRPCError.serverError, message: "Too many requests are under way. Wait for their replies.")))
    }
    incomingRequests += 1
    Task {
      defer { incomingRequests -= 1 }
      do {
        reply(.success(try await onRequest(method, params)))
      } catch let error as DispatchError {
        reply(.failure(JSONRPCError(code: error.code, message: error.description)))
      } catch {
        reply(.failure(error as? JSONRPCError ?? JSONRPCError(code: JSONRPCError.internalError, message: "\(error)")))
      }
    }
  }

  private func ended(_ ending: WebSocket.Ending) {
    let error = RPCClientError.connectionLost(url: url.description, reason: ending.description)
    open = nil
    connecting = nil
    pending.failAll(with: error)
    if ending != .closedHere { onDisconnect?(error) }
  }
}
