import Basics
import Interfaces
import PeerJobs
import PeerNet
import PeerRPC
import PeerRuntime

/// One socket's JSON-RPC. Its requests are run in order, each once the last reply has been taken.
@ControlActor
final class ControlClient {
  typealias Handler = @ControlActor (_ method: String, _ params: JSONValue?) async throws -> JSONValue

  /// In a line, it says how many bytes follow.
  private static let payloadMember = "bytes"
  private static let maxPayload = 64 << 20
  private static let maxBatch = 256
  private static let maxBatchReply = 3 << 20

  /// No events, or no job, means all.
  var subscription: (events: [String], job: String?)?
  /// Settles once the reply to the present request is on its way.
  private(set) var reply: Promise<Void>?
  /// The bytes that followed the present request.
  private(set) var payload: [UInt8] = []
  var load: LoadRun?
  let calls = Calls()
  let connection: LineConnection

  init(_ connection: LineConnection) { self.connection = connection }

  func wants(_ method: String, job: String?) -> Bool {
    guard let subscription else { return false }
    return (subscription.events.isEmpty || subscription.events.contains(method)) && (subscription.job ?? job) == job
  }

  func notify(_ method: String, params: JSONValue?) {
    connection.send(JSONRPCMessage.notification(method: method, params: params).description)
  }

  /// Returns once the system has taken it, so a client that is slow holds up only the caller.
  func send(_ notification: ControlAPINotification, payload: [UInt8] = []) async {
    let message = JSONRPCMessage.notification(method: notification.method, params: notification.params)
    var line = message.json.object ?? [:]
    if !payload.isEmpty { line[Self.payloadMember] = JSONValue(payload.count) }
    connection.send(JSONValue.object(line).description, payload: payload)
    await connection.flush()
  }

  func serve(with handle: Handler) async {
    do {
      while let line = try await connection.readLine() {
        let sent = Promise<Void>()
        reply = sent
        if let text = await answer(line, with: handle) { connection.send(text) }
        payload = []
        sent.succeed(())
        await connection.flush()
      }
      // As after `echo … | socat`: the client has nothing more to say, and may still be listening.
      while subscription != nil || !calls.isEmpty, !connection.hasHungUp { try? await Task.sleep(for: .seconds(1)) }
    } catch {
      await close(
        saying:
          "A message may have at most \(LineConnection.maxLine >> 20) MiB. Send a file in chunks, with putFile.")
    }
    connection.close()
    await endLoad()
    await calls.leaveAll()
  }

  func endLoad() async {
    _ = await load?.finish()
    load = nil
  }

  /// The client gets a moment to read what is left.
  func close(saying refusal: String? = nil) async {
    await endLoad()
    await calls.leaveAll()
    if let refusal { connection.send(Self.failure(.null, -32600, refusal)) }
    let deadline = Task {
      try? await Task.sleep(for: .milliseconds(300))
      connection.close()
    }
    await connection.flush()
    deadline.cancel()
    await deadline.value
  }

  private func answer(_ line: [UInt8], with handle: Handler) async -> String? {
    guard let text = String(validating: line, as: UTF8.self)?.withoutByteOrderMark else {
      return Self.failure(.null, -32700, "The line is not UTF-8.")
    }
    guard !text.allSatisfy(\.isWhitespace) else { return nil }
    let json: JSONValue
    do { json = try JSONValue(parsing: text) } catch { return Self.failure(.null, -32700, error.description) }
    guard let batch = json.array else { return await answer(withPayload: json, with: handle) }
    guard (1...Self.maxBatch).contains(batch.count) else {
      return Self.failure(.null, -32600, "A batch has 1 to \(Self.maxBatch) requests.")
    }
    var replies: [String] = []
    for request in batch {
      let isFull = replies.reduce(0) { $0 + $1.utf8.count } > Self.maxBatchReply
      let full: Handler = { _, _ in
        throw DaemonError(.limit, "The batch's replies are too large. Send this on its own.")
      }
      if let reply = await (isFull ? answer(request, with: full) : answer(request, with: handle)) {
        replies.append(reply)
      }
    }
    return replies.isEmpty ? nil : "[" + replies.joined(separator: ",") + "]"
  }

  /// Only a call's methods have payloads. To any other, the member is a stray one.
  private func answer(withPayload request: JSONValue, with handle: Handler) async -> String? {
    guard request["method"]?.string?.hasPrefix("call.") == true, let stated = request[Self.payloadMember] else {
      return await answer(request, with: handle)
    }
    guard let count = stated.integer, count >= 0 else {
      // Where the next line starts cannot be known.
      await close(saying: "'\(Self.payloadMember)' is the number of bytes that follow the line. Give a whole number.")
      return nil
    }
    let fits = count <= Self.maxPayload
    guard let bytes = await connection.read(count: count, keeps: fits) else { return nil }
    payload = bytes
    let tooLarge: Handler = { _, _ in
      throw DaemonError(.limit, "At most \(Self.maxPayload >> 20) MiB may follow a line. Send it in parts.")
    }
    return await (fits ? answer(request, with: handle) : answer(request, with: tooLarge))
  }

  private func answer(_ request: JSONValue, with handle: Handler) async -> String? {
    let id = request["id"]
    let params = request["params"] == .null ? nil : request["params"]
    let hasValidID = id.map { $0.string != nil || $0.double != nil || $0 == .null } ?? true
    guard let method = request["method"]?.string, hasValidID, request["jsonrpc"] ?? "2.0" == "2.0",
      params.map({ $0.object != nil || $0.array != nil }) ?? true
    else {
      return Self.failure(
        hasValidID ? id ?? .null : .null, -32600,
        #"A request is like {"jsonrpc":"2.0","id":1,"method":"list","params":{}}."#)
    }
    let result: Result<JSONValue, JSONRPCError>
    do { result = .success(try await handle(method, params)) } catch {
      result = .failure(JSONRPCError(explaining: error))
    }
    return id.map { JSONRPCMessage.response(id: $0, result).description }
  }

  private static func failure(_ id: JSONValue, _ code: Int, _ message: String) -> String {
    JSONRPCMessage.response(id: id, .failure(JSONRPCError(code: code, message: message))).description
  }
}
