import Basics
import Interfaces
import PeerNet
import PeerRPC
import PeerRuntime

/// A session at Kurento Media Server, which it takes to a new socket when one breaks.
@ControlActor
final class KurentoSession {
  private struct Calls: CallTransport {
    let carry: @ControlActor (RemoteCall) async throws -> JSONValue

    func send(_ call: RemoteCall) async throws -> JSONValue { try await carry(call) }
  }

  private static let connectTimeout = Duration.seconds(5)
  /// Kurento runs a socket's requests in turn, so each may wait behind others. That goes for pings too.
  private static let requestTimeout = Duration.seconds(15)
  private static let pingInterval = Duration.seconds(3)
  private nonisolated static let maxResumeTime = Duration.seconds(10)
  private static let resumeInterval = Duration.milliseconds(250)
  private nonisolated static let maxTries = 3
  /// These are not sent again after a broken socket, since the first may have been carried out.
  private static let unrepeatable: Set = ["create", "processOffer", "gatherCandidates"]

  var observers: [ObjectIdentifier: (KurentoEvent) -> Void] = [:]

  private let rpc: JSONRPCClient
  private let resumes: Bool
  private var identity: KurentoAPIConnectResult?
  /// Pending while the session is being resumed, and failed once it is over.
  private var usable = Promise<Void>()
  /// It pings or resumes.
  private var keeper: Task<Void, Never>?

  init(opening access: RoomAccess) async throws {
    var configuration = JSONRPCClient.Configuration()
    configuration.connectsOnCreation = false
    configuration.timeout = Self.connectTimeout
    configuration.trust = access.trust
    configuration.token = access.token
    rpc = try JSONRPCClient(url: access.address, configuration: configuration)
    resumes = access.purpose != .testing
    do {
      try await rpc.connect()
      identity = try await introduce(at: WebURL(webSocket: access.address))
    } catch {
      await uncancelled { [rpc] in await rpc.close() }
      throw error
    }
    rpc.onNotification = { [weak self] method, params in
      if let event = KurentoEvent(method: method, params: params) { self?.raise(event) }
    }
    rpc.onDisconnect = { [weak self] in self?.socketEnded($0) }
    usable.succeed(())
    startPinging()
  }

  deinit { Task { [rpc] in await rpc.close() } }

  /// Its calls wait while the session is being resumed. `read` sees a result before any later message is handled.
  func api(read: @escaping @ControlActor (JSONValue) -> Void = { _ in }) -> KurentoAPI {
    KurentoAPI(transport: Calls { try await self.send($0, read: read) })
  }

  /// Closes the socket, and says nothing to the server.
  func close() async {
    end(with: SessionError.goneAtServer)
    observers = [:]
    await rpc.close()
  }

  /// Kurento closes the socket if the path is wrong, and Kurento Room answers without a server's id.
  private func introduce(at url: WebURL) async throws -> KurentoAPIConnectResult {
    let reason: String
    do {
      return try await KurentoAPI(transport: rpc).connect()
    } catch let refusal as JSONRPCError {
      reason = "it refuses 'connect' with \(refusal)"
    } catch is CallError {
      reason = "its reply to 'connect' names no server"
    } catch RPCClientError.connectionLost, RPCClientError.notConnected {
      reason = "it closes the socket, as Kurento does when the path is wrong"
    } catch RPCClientError.timedOut(_, let wait) {
      reason = "it has not answered 'connect' in \(wait.spoken)"
    }
    throw KurentoError.notAMediaServer(url: url.description, reason: reason)
  }

  private func send(_ call: RemoteCall, read: @escaping @ControlActor (JSONValue) -> Void) async throws -> JSONValue {
    var params = call.body?.object ?? [:]
    params["sessionId"] = JSONValue(identity?.sessionId)
    let operation = params["operation"]?.string ?? call.method
    let isRepeatable = resumes && !Self.unrepeatable.contains(operation)
    let onNewSocket = SteadyRetries(every: .zero) { failure in
      switch failure.error {
      case RPCClientError.connectionLost, RPCClientError.notConnected: isRepeatable && failure.number < Self.maxTries
      default: false
      }
    }
    do {
      return try await retrying(onNewSocket) {
        try await usable.value
        return try await rpc.request(call.method, params: .object(params), timeout: Self.requestTimeout, retries: 0) {
          read($0)
          return $0
        }
      }
    } catch let refusal as JSONRPCError {
      throw KurentoError.refused(operation: operation, refusal)
    }
  }

  /// Only a ping shows that a socket has died without a word.
  private func startPinging() {
    keeper = Task { [weak self, rpc] in
      while (try? await Task.sleep(for: Self.pingInterval)) != nil {
        do {
          try await rpc.request("ping", params: [:], timeout: Self.requestTimeout, retries: 0)
        } catch let error as RPCClientError {
          if !Task.isCancelled { self?.socketEnded(error) }
        } catch {}  // An error in reply still shows that the server is there.
      }
    }
  }

  private func socketEnded(_ error: RPCClientError) {
    guard case .success = usable.result else { return }
    guard resumes else { return end(with: error) }
    usable = Promise()
    keeper?.cancel()
    keeper = Task {
      let untilAnswered = SteadyRetries(every: Self.resumeInterval) {
        $0.elapsed < Self.maxResumeTime && !($0.error is SessionError)
      }
      do {
        try await retrying(untilAnswered) { try await resume() }
        try Task.checkCancellation()
      } catch let failure {
        if !Task.isCancelled { end(with: failure is SessionError ? failure : error) }
        return
      }
      Log.info("The socket to Kurento broke, and the session has been resumed on a new one.")
      usable.succeed(())
      startPinging()
      raise(.resumed)
    }
  }

  private func resume() async throws {
    await rpc.close()
    try Task.checkCancellation()
    try await rpc.connect()
    do {
      let resumed = try await KurentoAPI(transport: rpc).connect(sessionId: identity?.sessionId)
      // Kurento takes any session's id that a request brings, so a restarted server may claim to know this one.
      guard resumed == identity else { throw SessionError.goneAtServer }
    } catch is JSONRPCError {
      throw SessionError.goneAtServer
    }
  }

  private func end(with error: any Error) {
    if case .failure = usable.result { return }
    keeper.take()?.cancel()
    usable.fail(error)
    usable = Promise()
    usable.fail(error)
    raise(.lost(error))
  }

  private func raise(_ event: KurentoEvent) {
    for observer in observers.values { observer(event) }
  }
}
