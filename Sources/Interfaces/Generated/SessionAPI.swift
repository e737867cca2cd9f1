// Written by peerd-gen from SessionAPI.json. Change that file, and generate again.

import Basics

package struct SessionAPIPingParams: JSONCodable {
  /// Milliseconds between pings. Only the first ping's counts.
  package var interval: Int64

  package init(interval: Int64 = 20000) {
    self.interval = interval
  }

  package init(decoding json: JSONValue) throws(JSONShapeError) {
    let fields = try FieldReader(json)
    self.interval = try fields.optional("interval", .int64) ?? 20000
  }

  package func encoded() -> JSONValue {
    var fields = FieldWriter()
    fields.add("interval", self.interval, .int64)
    return fields.json
  }
}

package struct SessionAPIPingResult: JSONCodable {
  /// Always `pong`.
  package var value: String?

  package init(value: String? = nil) {
    self.value = value
  }

  package init(decoding json: JSONValue) throws(JSONShapeError) {
    let fields = try FieldReader(json)
    self.value = try fields.optional("value", .string)
  }

  package func encoded() -> JSONValue {
    var fields = FieldWriter()
    fields.add("value", self.value, .string)
    return fields.json
  }
}

package struct SessionAPIConnectParams: JSONCodable {
  /// The session to resume.
  package var sessionId: String?

  package init(sessionId: String? = nil) {
    self.sessionId = sessionId
  }

  package init(decoding json: JSONValue) throws(JSONShapeError) {
    let fields = try FieldReader(json)
    self.sessionId = try fields.optional("sessionId", .string)
  }

  package func encoded() -> JSONValue {
    var fields = FieldWriter()
    fields.add("sessionId", self.sessionId, .string)
    return fields.json
  }
}

package struct SessionAPIConnectResult: JSONCodable {
  /// `OK`, or `reconnection successful`.
  package var value: String?
  /// `peerd` when the embedded server opens a session. Kurento leaves it out.
  package var server: String?

  package init(value: String? = nil, server: String? = nil) {
    self.value = value
    self.server = server
  }

  package init(decoding json: JSONValue) throws(JSONShapeError) {
    let fields = try FieldReader(json)
    self.value = try fields.optional("value", .string)
    self.server = try fields.optional("server", .string)
  }

  package func encoded() -> JSONValue {
    var fields = FieldWriter()
    fields.add("value", self.value, .string)
    fields.add("server", self.server, .string)
    return fields.json
  }
}

/// The session layer of Kurento's JSON-RPC dialect, which lies under each of its services. The server adds `sessionId`
/// to every result that is an object.
package struct SessionAPI: Sendable {
  package let transport: any CallTransport

  package init(transport: any CallTransport) {
    self.transport = transport
  }

  /// Shows that the client is there. After the first one, the server ends a session that misses three in a row.
  /// - Parameter interval: Milliseconds between pings. Only the first ping's counts.
  package nonisolated(nonsending) func ping(interval: Int64 = 20000) async throws -> String? {
    var call = RemoteCall("ping", .request)
    call.body = SessionAPIPingParams(interval: interval).encoded()
    return try await call.send(over: self.transport, reading: WireType<SessionAPIPingResult>.structure).value
  }

  /// Opens a session, or moves one to this socket within 10 s of losing its last. Error 40007 means that it has ended.
  /// - Parameter sessionId: The session to resume.
  package nonisolated(nonsending) func connect(sessionId: String? = nil) async throws -> SessionAPIConnectResult {
    var call = RemoteCall("connect", .request)
    call.body = SessionAPIConnectParams(sessionId: sessionId).encoded()
    return try await call.send(over: self.transport, reading: WireType<SessionAPIConnectResult>.structure)
  }

  /// Ends the session ahead of any queued request. The server answers `bye` and closes the socket.
  package nonisolated(nonsending) func closeSession() async throws -> JSONValue {
    let call = RemoteCall("closeSession", .request)
    return try await call.send(over: self.transport, reading: WireType<JSONValue>.raw)
  }
}

/// What a JSON-RPC server of SessionAPI implements.
package protocol SessionAPIServer: Sendable {
  /// Shows that the client is there. After the first one, the server ends a session that misses three in a row.
  func ping(_ params: SessionAPIPingParams) async throws -> String?
  /// Opens a session, or moves one to this socket within 10 s of losing its last. Error 40007 means that it has ended.
  func connect(_ params: SessionAPIConnectParams) async throws -> SessionAPIConnectResult
  /// Ends the session ahead of any queued request. The server answers `bye` and closes the socket.
  func closeSession() async throws -> JSONValue
}

extension SessionAPIServer {
  /// Runs the method, and returns its result or null. A call that does not fit throws `DispatchError`.
  package nonisolated(nonsending) func dispatch(_ method: String, params: JSONValue?) async throws -> JSONValue {
    switch method {
    case "ping":
      let params = try WireType<SessionAPIPingParams>.structure.decodeParams(params)
      let result = try await self.ping(params)
      return SessionAPIPingResult(value: result).encoded()
    case "connect":
      let params = try WireType<SessionAPIConnectParams>.structure.decodeParams(params)
      let result = try await self.connect(params)
      return WireType<SessionAPIConnectResult>.structure.encode(result)
    case "closeSession":
      let result = try await self.closeSession()
      return WireType<JSONValue>.raw.encode(result)
    default:
      let known = ["ping", "connect", "closeSession"]
      throw DispatchError.unknownMethod(method, known: known)
    }
  }
}
