import Foundation
import PeerKit
import SampleAPIs

/// The REST client, and generated clients over each transport.
@ControlActor
final class WebCommands {
  private struct Stamped: Decodable {
    let name: String
    let at: Date
  }

  private var running: Task<JSONValue, any Error>?
  private var transport: (any CallTransport)?

  func run(_ name: String, _ command: JSONValue) async throws -> JSONValue {
    switch name {
    case "web.invoke":
      let task = Task { try await invoke(command) }
      running = task
      return try await task.value
    case "web.cancel": running?.cancel()
    case "web.connect": transport = try makeTransport(command)
    default:
      guard let transport else { throw UnknownCommand() }
      return try await call(name, command, over: transport)
    }
    return .null
  }

  private func makeProxy(_ command: JSONValue) throws -> WebServiceProxy {
    var proxy = try WebServiceProxy(serverURL: command.text("url"))
    if command["multipart"] == true { proxy.encoding = .multipart }
    for (name, value) in command["headers"]?.object ?? [:] { proxy.headers[name] = value.string }
    proxy.timeout = command["timeout"]?.double.map { .seconds($0) } ?? proxy.timeout
    proxy.mostRedirects = command["redirects"]?.integer ?? proxy.mostRedirects
    proxy.largestResponse = command["limit"]?.integer ?? proxy.largestResponse
    proxy.trust = command["ca"]?.string.map(TLSTrust.caFile) ?? proxy.trust
    return proxy
  }

  private func invoke(_ command: JSONValue) async throws -> JSONValue {
    let proxy = try makeProxy(command)
    guard let method = WebServiceProxy.Method(rawValue: command["method"]?.string ?? "get") else {
      throw UnknownCommand()
    }
    let path: WebPath = command["segment"]?.string.map { "echo/\($0)/end" } ?? WebPath(command.text("path"))
    var arguments: WebArguments = [:]
    for (name, value) in command["arguments"]?.object ?? [:] { arguments.append(name, Self.native(value)) }
    let (content, type) = (command["content"]?.string.map { Data($0.utf8) }, command["type"]?.string)
    switch command["reading"] {
    case "decodable":
      let value: Stamped = try await proxy.invoke(method, path: path, arguments: ["a": [1, 2], "b": nil, "c": 0.5])
      return [.string(value.name), .double(value.at.timeIntervalSince1970)]
    case "response":
      do {
        return try await proxy.invoke(method, path: path, content: content, contentType: type) { Self.describe($0) }
      } catch WebServiceError.refused(let response) {
        let error = WebServiceError.refused(response)
        return ["refused": JSONValue(error.status), "message": JSONValue(error.message), "of": Self.describe(response)]
      }
    default:
      return try await proxy.invoke(method, path: path, arguments: arguments, content: content, contentType: type)
    }
  }

  private nonisolated static func describe(_ response: WebResponse) -> JSONValue {
    [
      "status": JSONValue(response.status), "type": JSONValue(response.contentType), "text": .string(response.text),
      "location": JSONValue(response.location), "links": .array(response.headers.values("link").map(JSONValue.string)),
    ]
  }

  /// `{"file": PATH}` is a file URL, and `{"date": SECONDS}` a date.
  private nonisolated static func native(_ value: JSONValue) -> Any? {
    switch value {
    case .null: nil
    case .bool(let flag): flag
    case .integer(let number): number
    case .double(let number): number
    case .string(let text): text
    case .array(let values): values.map(native)
    case .object(let members):
      members["date"]?.double.map { Date(timeIntervalSince1970: $0) as Any } ?? URL(filePath: value.text("file"))
    }
  }

  private func makeTransport(_ command: JSONValue) throws -> any CallTransport {
    let url = command.text("url")
    let report: @ControlActor (String, JSONValue?) -> Void = { method, params in
      guard case .overflowed(let event) = try? AbacusNotification(method: method, params: params) else { return }
      emit(["event": "overflowed", "at": event.at.map(JSONValue.integer) ?? .null])
    }
    if url.hasPrefix("http") { return try makeProxy(command) }
    if url.hasPrefix("ws") {
      let socket = try JSONRPCClient(url: url)
      socket.onNotification = report
      return socket
    }
    let socket = UnixSocketTransport(path: url, timeout: .seconds(command["timeout"]?.double ?? 5))
    socket.onNotification = report
    return socket
  }

  private func call(_ name: String, _ command: JSONValue, over transport: any CallTransport) async throws -> JSONValue {
    let (depot, text) = (Depot(transport: transport), command.text("text"))
    switch name {
    case "web.landmark":
      let reply = try await AtlasClient(transport: transport).landmarkDetails(key: "k", reference: text)
      return [
        JSONValue(reply.result?.streetAddress), reply.result?.outline?.centre?.lat.map(JSONValue.double) ?? .null,
      ]
    case "web.store":
      return JSONValue(
        try await depot.store(
          owner: text, id: "7", tags: [text, "b"], since: Date(timeIntervalSince1970: 1.5), speed: .nextDay,
          urlParamsId: 8, request: Parcel(id: 7, weightKg: 2.5), xApiKey: "key"))
    case "web.weigh": return .double(try await depot.weigh(id: 7))
    case "web.probe": try await depot.probe()
    case "web.allowed": try await depot.allowed()
    case "web.trace": try await depot.trace()
    case "web.discard": try await depot.discard(reason: text)
    case "web.add":
      return .integer(try await Abacus(transport: transport).add(amount: command["amount"]?.decoded() ?? 0))
    case "web.reset": try await Abacus(transport: transport).reset()
    default: throw UnknownCommand()
    }
    return .null
  }
}
