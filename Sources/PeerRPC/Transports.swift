import Basics

extension JSONRPCClient: CallTransport {
  /// Carries a generated client's call. It is never sent twice.
  public func send(_ call: RemoteCall) async throws -> JSONValue {
    switch call.kind {
    case .http: throw CallError.needsHTTP(method: call.method)
    // A description does not say which methods are safe to run twice.
    case .request: return try await request(call.method, params: call.body, retries: 0)
    case .notification:
      try await notify(call.method, params: call.body)
      return .null
    }
  }
}

/// An HTTP method goes to its endpoint, with a section named `headers` as headers. A JSON-RPC one is posted.
extension WebServiceProxy: CallTransport {
  /// Carries a generated client's call.
  public func send(_ call: RemoteCall) async throws -> JSONValue {
    if let (name, _) = call.sections.first(where: { $0.name != "headers" }) {
      throw CallError.unknownSection(name, method: call.method)
    }
    guard case .http(let verb, let path) = call.kind else { return try await post(call) }
    var proxy = self
    if let section = call.sections["headers"] {
      guard let headers = section.object else { throw CallError.unknownSection("headers", method: call.method) }
      for (name, value) in headers where value != .null {
        proxy.headers[name] = (value.array ?? [value]).map { $0.string ?? $0.description }.joined(separator: ", ")
      }
    }
    var query: WebArguments = [:]
    for (name, value) in call.query?.object ?? [:] { query.append(name, value) }
    let response = try await proxy.perform(verb, path: path, query: query, body: call.body.map(RequestBody.init(json:)))
    return call.readsReply ? try response.json() : .null
  }

  private func post(_ call: RemoteCall) async throws -> JSONValue {
    let message: JSONRPCMessage =
      call.kind == .request
      ? .request(id: 1, method: call.method, params: call.body) : .notification(method: call.method, params: call.body)
    let body = RequestBody(type: "application/json", bytes: Array(message.description.utf8))
    let response = try await perform("POST", path: "", query: [:], body: body)
    guard call.kind == .request else { return .null }
    guard case .response(_, let result) = try? JSONRPCMessage(parsing: response.text) else {
      throw WebServiceError.unreadableContent(url: response.safeURL, reason: "It is not a JSON-RPC response")
    }
    return try result.get()
  }
}
