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
  private var waiting: [Int: Promise<JSONValue>] = [:]
  private var lastID = 0

  /// `timeout` is for each call, connecting included.
  public nonisolated init(path: String, timeout: Duration = .seconds(5)) { (self.path, self.timeout) = (path, timeout) }

  deinit { Task { @ControlActor [stream] in stream?.shutDown() } }

  public func send(_ call: RemoteCall) async throws -> JSONValue {
    if case .http = call.kind { throw CallError.needsHTTP(method: call.method) }
    lastID += 1
    let (id, reply, previous) = (lastID, Promise<JSONValue>(), lastWrite)
    let message: JSONRPCMessage =
      call.kind == .request
      ? .request(id: JSONValue(id), method: call.method, params: call.body)
      : .notification(method: call.method, params: call.body)
    let write = Task {
      await previous?.value
      do {
        try Task.checkCancellation()
        try await self.write(message) { if !Task.isCancelled { waiting[id] = reply } }
        if call.kind == .notification { reply.succeed(.null) }
      } catch {
        reply.fail(error)
      }
    }
    lastWrite = write
    defer {
      write.cancel()
      waiting[id] = nil
    }
    guard let result = try await within(timeout, { try await reply.value }) else {
      throw RPCClientError.timedOut(method: call.method, after: timeout)
    }
    return result
  }

  /// Calls that are waiting fail.
  public func close() { disconnect(reason: "this side closed it") }

  private func write(_ message: JSONRPCMessage, whenConnected: () -> Void) async throws {
    let open = if let stream { stream } else { try await connect() }
    whenConnected()
    do {
      try await open.write(Array((message.description + "\n").utf8))
    } catch {
      // Half a line would garble the next.
      lose(open, reason: (error as? GLibError)?.cause ?? "the other side stopped reading")
    }
  }

  private func connect() async throws -> ByteStream {
    guard UnixAddress(path) != nil else { throw UnixSocketError(path: path, reason: UnixAddress.rule) }
    let (client, address) = (
      GObjectRef(owning: g_socket_client_new()), GObjectRef(owning: g_unix_socket_address_new(path))
    )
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
    switch try? JSONRPCMessage(parsing: line) {
    case .response(let id, let result): id.integer.flatMap { waiting[$0] }?.settle(result.mapError { $0 })
    case .notification(let method, let params): onNotification?(method, params)
    case .request, nil: break
    }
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
    for reply in waiting.values { reply.fail(error) }
    return error
  }
}

public struct UnixSocketError: Error, Equatable, CustomStringConvertible {
  public let path: String
  public let reason: String

  public var description: String {
    "The socket \(path.quoted) cannot be reached (\(reason)). Check the path, and that its server is running, as with 'peerd run'."
  }
}
