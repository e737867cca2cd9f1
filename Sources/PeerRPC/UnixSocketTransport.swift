import Basics
import CMedia
import PeerNet
import PeerRuntime

/// JSON-RPC 2.0 over a Unix socket, one message on each line. It connects at the first call, and again after a loss.
@ControlActor
public final class UnixSocketTransport: CallTransport {
  /// The handlers run on the control actor, in the order in which messages arrive.
  public var onNotification: (@ControlActor (_ method: String, _ params: JSONValue?) -> Void)?
  /// Not called after `close`.
  public var onDisconnect: (@ControlActor (RPCClientError) -> Void)?

  private static let maxLine = 4 << 20

  private let path: String
  private let timeout: Duration
  private var stream: ByteStream?
  /// Lines go out one after another, in the order of their calls.
  private var lastWrite: Task<Void, Never>?
  private let pending = PendingRequests()

  /// `timeout` is for each call, connecting included.
  public nonisolated init(path: String, timeout: Duration = .seconds(5)) {
    self.path = path
    self.timeout = timeout
  }

  deinit { Task { @ControlActor [stream] in stream?.shutDown() } }

  /// Carries a generated client's call, and connects first if need be.
  public func send(_ call: RemoteCall) async throws -> JSONValue {
    var write: Task<Void, Never>?
    do {
      switch call.kind {
      case .http: throw CallError.needsHTTP(method: call.method)
      case .request:
        return try await pending.request(
          call.method, params: call.body, timeout: timeout, retries: 0, read: { $0 },
          send: { write = enqueue($0, failing: $1) })
      case .notification:
        let outcome = Promise<JSONValue>()
        let message = JSONRPCMessage.notification(method: call.method, params: call.body)
        write = enqueue(message, failing: outcome) { outcome.succeed(.null) }
        guard let result = try await within(timeout, { try await outcome.value }) else {
          throw RPCClientError.timedOut(method: call.method, after: timeout)
        }
        return result
      }
    } catch {
      // A reply can come before its write is known to be over, and cancelling that write would end the connection.
      if !(error is JSONRPCError) { write?.cancel() }
      throw error
    }
  }

  /// Calls that are waiting fail.
  public func close() { disconnect(reason: "this side closed it") }

  private func enqueue(
    _ message: JSONRPCMessage, failing outcome: Promise<JSONValue>, whenWritten: @escaping @ControlActor () -> Void = {}
  ) -> Task<Void, Never> {
    let task = Task { [previous = lastWrite] in
      await previous?.value
      // A call that has already failed must not run on the next connection.
      guard !Task.isCancelled, outcome.result == nil else { return }
      do {
        try await write(message)
        whenWritten()
      } catch {
        outcome.fail(error)
      }
    }
    lastWrite = task
    return task
  }

  private func write(_ message: JSONRPCMessage) async throws {
    let open = if let stream { stream } else { try await connect() }
    do {
      try await open.write(Array((message.description + "\n").utf8))
    } catch {
      // Half a line would garble the next.
      lose(open, reason: (error as? GLibError)?.cause ?? "the other side stopped reading")
    }
  }

  private func connect() async throws -> ByteStream {
    guard UnixAddress(path) != nil else { throw UnixSocketError(path: path, reason: UnixAddress.rule) }
    let client = GObjectRef(owning: g_socket_client_new())
    let address = GObjectRef(owning: g_unix_socket_address_new(path))
    g_socket_client_set_enable_proxy(client.pointer(), 0)
    do {
      let connection = GObjectRef(
        owning: try await awaitGIO {
          g_socket_client_connect_async(client.pointer(), address.opaque, $0.cancellable, $0.callback, $0.data)
        } finish: {
          g_socket_client_connect_finish(client.pointer(), $0, $1)
        }!)
      let opened = ByteStream(
        connection, over: GObjectRef(sharing: g_socket_connection_get_socket(connection.pointer())))
      stream = opened
      startReading(opened)
      return opened
    } catch let error as GLibError {
      throw UnixSocketError(path: path, reason: error.cause)
    }
  }

  private func startReading(_ source: ByteStream) {
    Task { [weak self] in
      var lines = LineSplitter(maxLine: Self.maxLine)
      do {
        while let bytes = try? await source.read(), !bytes.isEmpty {
          lines.add(bytes[...])
          while let line = try lines.next() { self?.receive(String(decoding: line, as: UTF8.self)) }
        }
        self?.lose(source, reason: "the other side closed it")
      } catch {
        self?.lose(source, reason: "a message was too large")
      }
    }
  }

  private func receive(_ line: String) {
    if case .notification(let method, let params) = pending.receive(line) { onNotification?(method, params) }
  }

  private func lose(_ lost: ByteStream, reason: String) {
    guard stream === lost else { return }
    let error = disconnect(reason: reason)
    onDisconnect?(error)
  }

  @discardableResult
  private func disconnect(reason: String) -> RPCClientError {
    let error = RPCClientError.connectionLost(url: path.printable, reason: reason)
    stream.take()?.shutDown()
    pending.failAll(with: error)
    return error
  }
}

/// A Unix socket that cannot be reached.
public struct UnixSocketError: DescribedError, Equatable {
  /// The socket's path.
  public let path: String
  /// What the system said.
  public let reason: String

  /// What went wrong, for a person to read.
  public var description: String {
    "The socket \(path.quoted) cannot be reached (\(reason)). Check the path, and that its server is running, as with 'peerd run'."
  }
}
