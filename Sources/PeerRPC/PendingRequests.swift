import Basics
import PeerRuntime

/// Runs a `JSONRPCCore` on the real clock, for the transports whose callers await their replies.
@ControlActor
final class PendingRequests {
  typealias Core = JSONRPCCore<@ControlActor (Result<JSONValue, any Error>) -> Void>

  private var core = Core()

  nonisolated init() {}

  /// `send` is called for each try. `read` sees the result before any later message is handled.
  func request<Value: Sendable>(
    _ method: String, params: JSONValue?, timeout: Duration, retries: Int,
    read: @escaping @ControlActor (JSONValue) throws -> Value,
    send: (JSONRPCMessage, _ outcome: Promise<Value>) throws -> Void
  ) async throws -> Value {
    let outcome = Promise<Value>()
    let (id, message) = core.begin(method, params: params, timeout: timeout, retries: retries) { result in
      outcome.settle(Result { try read(result.get()) })
    }
    defer { core.abandon(id) }
    while true {
      switch core.nextStep(for: id, at: .now) {
      case .send: try send(message, outcome)
      case .wait(let maxWait): if let value = try await within(maxWait, { try await outcome.value }) { return value }
      case .timedOut: throw RPCClientError.timedOut(method: method, after: timeout)
      case .over: return try await outcome.value
      }
    }
  }

  /// Hands a reply to its caller. What else the text may be is for the transport.
  func receive(_ text: String) -> Core.Incoming {
    let incoming = core.receive(text)
    if case .reply(let reply, let request) = incoming { request.context(reply.mapError { $0 }) }
    return incoming
  }

  func failAll(with error: any Error) {
    for request in core.connectionEnded() { request.context(.failure(error)) }
  }
}
