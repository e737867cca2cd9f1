// Written by peerd-gen from KurentoAPI.json. Change that file, and generate again.

import Basics

package struct KurentoObject: JSONCodable {
  /// An object's id.
  package var object: String

  package init(object: String) {
    self.object = object
  }

  package init(decoding json: JSONValue) throws(JSONShapeError) {
    let fields = try FieldReader(json)
    self.object = try fields.required("object", .string)
  }

  package func encoded() -> JSONValue {
    var fields = FieldWriter()
    fields.add("object", self.object, .string)
    return fields.json
  }
}

/// The parameters of `addTag`, and an item in the value of `getTags`.
package struct KurentoTag: JSONCodable {
  package var key: String
  package var value: String

  package init(key: String, value: String) {
    self.key = key
    self.value = value
  }

  package init(decoding json: JSONValue) throws(JSONShapeError) {
    let fields = try FieldReader(json)
    self.key = try fields.required("key", .string)
    self.value = try fields.required("value", .string)
  }

  package func encoded() -> JSONValue {
    var fields = FieldWriter()
    fields.add("key", self.key, .string)
    fields.add("value", self.value, .string)
    return fields.json
  }
}

/// The `candidate` of the operation `addIceCandidate`, and of the event `IceCandidateFound`.
package struct KurentoCandidate: JSONCodable {
  package var module: String
  package var type: String
  /// Starts with `candidate:`.
  package var candidate: String
  package var sdpMid: String
  /// Kurento routes the candidate by it.
  package var sdpMLineIndex: Int32

  package init(
    module: String = "kurento",
    type: String = "IceCandidate",
    candidate: String,
    sdpMid: String,
    sdpMLineIndex: Int32
  ) {
    self.module = module
    self.type = type
    self.candidate = candidate
    self.sdpMid = sdpMid
    self.sdpMLineIndex = sdpMLineIndex
  }

  package init(decoding json: JSONValue) throws(JSONShapeError) {
    let fields = try FieldReader(json)
    self.module = try fields.optional("__module__", .string) ?? "kurento"
    self.type = try fields.optional("__type__", .string) ?? "IceCandidate"
    self.candidate = try fields.required("candidate", .string)
    self.sdpMid = try fields.required("sdpMid", .string)
    self.sdpMLineIndex = try fields.required("sdpMLineIndex", .int32)
  }

  package func encoded() -> JSONValue {
    var fields = FieldWriter()
    fields.add("__module__", self.module, .string)
    fields.add("__type__", self.type, .string)
    fields.add("candidate", self.candidate, .string)
    fields.add("sdpMid", self.sdpMid, .string)
    fields.add("sdpMLineIndex", self.sdpMLineIndex, .int32)
    return fields.json
  }
}

package struct KurentoRaisedEvent: JSONCodable {
  package var type: String
  /// The object that was subscribed to.
  package var object: String
  /// `ObjectCreated` has `object`, `ObjectDestroyed` has `objectId`, `IceCandidateFound` has `candidate`, and `Error`
  /// has `description`.
  package var data: JSONValue

  package init(type: String, object: String, data: JSONValue) {
    self.type = type
    self.object = object
    self.data = data
  }

  package init(decoding json: JSONValue) throws(JSONShapeError) {
    let fields = try FieldReader(json)
    self.type = try fields.required("type", .string)
    self.object = try fields.required("object", .string)
    self.data = try fields.required("data", .raw)
  }

  package func encoded() -> JSONValue {
    var fields = FieldWriter()
    fields.add("type", self.type, .string)
    fields.add("object", self.object, .string)
    fields.add("data", self.data, .raw)
    return fields.json
  }
}

/// The commonest error codes of Kurento Media Server.
package enum KurentoErrorCode: Int, Codable, Sendable, CaseIterable {
  case cannotConnect = 40004
  case invalidSession = 40007
  case notEnoughResources = 40009
  case unknownType = 40100
  case objectNotFound = 40101
  case unknownOperation = 40105
  case unreadableOffer = 40201
  case offerRefused = 40205
  case alreadyNegotiated = 40208
  case cannotGather = 40400
}

package struct KurentoAPIConnectParams: JSONCodable {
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

package struct KurentoAPIConnectResult: JSONCodable {
  package var sessionId: String
  /// It changes when the server restarts.
  package var serverId: String

  package init(sessionId: String, serverId: String) {
    self.sessionId = sessionId
    self.serverId = serverId
  }

  package init(decoding json: JSONValue) throws(JSONShapeError) {
    let fields = try FieldReader(json)
    self.sessionId = try fields.required("sessionId", .string)
    self.serverId = try fields.required("serverId", .string)
  }

  package func encoded() -> JSONValue {
    var fields = FieldWriter()
    fields.add("sessionId", self.sessionId, .string)
    fields.add("serverId", self.serverId, .string)
    return fields.json
  }
}

package struct KurentoAPIPingResult: JSONCodable {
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

package struct KurentoAPICreateParams: JSONCodable {
  /// Such as `MediaPipeline`, `WebRtcEndpoint` or `RecorderEndpoint`.
  package var type: String
  /// An element needs `mediaPipeline`.
  package var constructorParams: JSONValue?

  package init(type: String, constructorParams: JSONValue? = nil) {
    self.type = type
    self.constructorParams = constructorParams
  }

  package init(decoding json: JSONValue) throws(JSONShapeError) {
    let fields = try FieldReader(json)
    self.type = try fields.required("type", .string)
    self.constructorParams = try fields.optional("constructorParams", .raw)
  }

  package func encoded() -> JSONValue {
    var fields = FieldWriter()
    fields.add("type", self.type, .string)
    fields.add("constructorParams", self.constructorParams, .raw)
    return fields.json
  }
}

package struct KurentoAPICreateResult: JSONCodable {
  /// Its id. An element's starts with its pipeline's id and a slash.
  package var value: String

  package init(value: String) {
    self.value = value
  }

  package init(decoding json: JSONValue) throws(JSONShapeError) {
    let fields = try FieldReader(json)
    self.value = try fields.required("value", .string)
  }

  package func encoded() -> JSONValue {
    var fields = FieldWriter()
    fields.add("value", self.value, .string)
    return fields.json
  }
}

package struct KurentoAPIInvokeParams: JSONCodable {
  /// An object's id, or `manager_ServerManager`.
  package var object: String
  /// Such as `getPipelines`, `getChildren`, `getTags`, `connect` or `processOffer`.
  package var operation: String
  package var operationParams: JSONValue?

  package init(object: String, operation: String, operationParams: JSONValue? = nil) {
    self.object = object
    self.operation = operation
    self.operationParams = operationParams
  }

  package init(decoding json: JSONValue) throws(JSONShapeError) {
    let fields = try FieldReader(json)
    self.object = try fields.required("object", .string)
    self.operation = try fields.required("operation", .string)
    self.operationParams = try fields.optional("operationParams", .raw)
  }

  package func encoded() -> JSONValue {
    var fields = FieldWriter()
    fields.add("object", self.object, .string)
    fields.add("operation", self.operation, .string)
    fields.add("operationParams", self.operationParams, .raw)
    return fields.json
  }
}

package struct KurentoAPIInvokeResult: JSONCodable {
  package var value: JSONValue?

  package init(value: JSONValue? = nil) {
    self.value = value
  }

  package init(decoding json: JSONValue) throws(JSONShapeError) {
    let fields = try FieldReader(json)
    self.value = try fields.optional("value", .raw)
  }

  package func encoded() -> JSONValue {
    var fields = FieldWriter()
    fields.add("value", self.value, .raw)
    return fields.json
  }
}

package struct KurentoAPIDescribeResult: JSONCodable {
  package var type: String
  /// Its base types, such as `kurento.MediaElement`.
  package var hierarchy: [String]?

  package init(type: String, hierarchy: [String]? = nil) {
    self.type = type
    self.hierarchy = hierarchy
  }

  package init(decoding json: JSONValue) throws(JSONShapeError) {
    let fields = try FieldReader(json)
    self.type = try fields.required("type", .string)
    self.hierarchy = try fields.optional("hierarchy", .array(.string))
  }

  package func encoded() -> JSONValue {
    var fields = FieldWriter()
    fields.add("type", self.type, .string)
    fields.add("hierarchy", self.hierarchy, .array(.string))
    return fields.json
  }
}

package struct KurentoAPISubscribeParams: JSONCodable {
  package var object: String
  /// Such as `IceCandidateFound`, or the manager's `ObjectCreated`.
  package var type: String

  package init(object: String, type: String) {
    self.object = object
    self.type = type
  }

  package init(decoding json: JSONValue) throws(JSONShapeError) {
    let fields = try FieldReader(json)
    self.object = try fields.required("object", .string)
    self.type = try fields.required("type", .string)
  }

  package func encoded() -> JSONValue {
    var fields = FieldWriter()
    fields.add("object", self.object, .string)
    fields.add("type", self.type, .string)
    return fields.json
  }
}

package struct KurentoAPISubscribeResult: JSONCodable {
  /// The subscription's id.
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

package struct KurentoAPIUnsubscribeParams: JSONCodable {
  package var object: String
  package var subscription: String

  package init(object: String, subscription: String) {
    self.object = object
    self.subscription = subscription
  }

  package init(decoding json: JSONValue) throws(JSONShapeError) {
    let fields = try FieldReader(json)
    self.object = try fields.required("object", .string)
    self.subscription = try fields.required("subscription", .string)
  }

  package func encoded() -> JSONValue {
    var fields = FieldWriter()
    fields.add("object", self.object, .string)
    fields.add("subscription", self.subscription, .string)
    return fields.json
  }
}

package struct KurentoAPIOnEventEvent: JSONCodable {
  package var value: KurentoRaisedEvent

  package init(value: KurentoRaisedEvent) {
    self.value = value
  }

  package init(decoding json: JSONValue) throws(JSONShapeError) {
    let fields = try FieldReader(json)
    self.value = try fields.required("value", .structure)
  }

  package func encoded() -> JSONValue {
    var fields = FieldWriter()
    fields.add("value", self.value, .structure)
    return fields.json
  }
}

/// Kurento Media Server: JSON-RPC over a WebSocket, which makes media objects and calls their operations. Each request
/// may carry `sessionId`, and without it the socket's session is used. A session holds every object that it makes or
/// names, and an object lives for as long as any session holds it.
package struct KurentoAPI: Sendable {
  package let transport: any CallTransport

  package init(transport: any CallTransport) {
    self.transport = transport
  }

  /// Opens a session, or moves one to this socket. A session outlives its socket by 4 to 8 minutes. After that, or
  /// after a restart, the error is 40007.
  /// - Parameter sessionId: The session to resume.
  package nonisolated(nonsending) func connect(sessionId: String? = nil) async throws -> KurentoAPIConnectResult {
    var call = RemoteCall("connect", .request)
    call.body = KurentoAPIConnectParams(sessionId: sessionId).encoded()
    return try await call.send(over: self.transport, reading: WireType<KurentoAPIConnectResult>.structure)
  }

  /// Shows that the server is there. A session needs no pings while its socket is open.
  package nonisolated(nonsending) func ping() async throws -> String? {
    let call = RemoteCall("ping", .request)
    return try await call.send(over: self.transport, reading: WireType<KurentoAPIPingResult>.structure).value
  }

  /// Makes a media object.
  /// - Parameter type: Such as `MediaPipeline`, `WebRtcEndpoint` or `RecorderEndpoint`.
  /// - Parameter constructorParams: An element needs `mediaPipeline`.
  package nonisolated(nonsending) func create(
    type: String,
    constructorParams: JSONValue? = nil
  ) async throws -> String {
    var call = RemoteCall("create", .request)
    call.body = KurentoAPICreateParams(type: type, constructorParams: constructorParams).encoded()
    return try await call.send(over: self.transport, reading: WireType<KurentoAPICreateResult>.structure).value
  }

  /// Calls an operation of an object. A property `name` is read by `getName`, and written by `setName`.
  /// - Parameter object: An object's id, or `manager_ServerManager`.
  /// - Parameter operation: Such as `getPipelines`, `getChildren`, `getTags`, `connect` or `processOffer`.
  package nonisolated(nonsending) func invoke(
    object: String,
    operation: String,
    operationParams: JSONValue? = nil
  ) async throws -> JSONValue? {
    var call = RemoteCall("invoke", .request)
    call.body = KurentoAPIInvokeParams(object: object, operation: operation, operationParams: operationParams).encoded()
    return try await call.send(over: self.transport, reading: WireType<KurentoAPIInvokeResult>.structure).value
  }

  /// Says what an object is.
  package nonisolated(nonsending) func describe(params: KurentoObject) async throws -> KurentoAPIDescribeResult {
    var call = RemoteCall("describe", .request)
    call.body = WireType<KurentoObject>.structure.encode(params)
    return try await call.send(over: self.transport, reading: WireType<KurentoAPIDescribeResult>.structure)
  }

  /// Asks for one type of an object's events. Those that are raised while the session has no socket are lost.
  /// - Parameter type: Such as `IceCandidateFound`, or the manager's `ObjectCreated`.
  package nonisolated(nonsending) func subscribe(object: String, type: String) async throws -> String? {
    var call = RemoteCall("subscribe", .request)
    call.body = KurentoAPISubscribeParams(object: object, type: type).encoded()
    return try await call.send(over: self.transport, reading: WireType<KurentoAPISubscribeResult>.structure).value
  }

  /// Ends a subscription.
  package nonisolated(nonsending) func unsubscribe(object: String, subscription: String) async throws {
    var call = RemoteCall("unsubscribe", .request)
    call.body = KurentoAPIUnsubscribeParams(object: object, subscription: subscription).encoded()
    try await call.send(over: self.transport)
  }

  /// Destroys an object and its children, whoever made it and whoever holds it.
  package nonisolated(nonsending) func release(params: KurentoObject) async throws {
    var call = RemoteCall("release", .request)
    call.body = WireType<KurentoObject>.structure.encode(params)
    try await call.send(over: self.transport)
  }

  /// Ends this session's hold on an object and its children.
  package nonisolated(nonsending) func unref(params: KurentoObject) async throws {
    var call = RemoteCall("unref", .request)
    call.body = WireType<KurentoObject>.structure.encode(params)
    try await call.send(over: self.transport)
  }

  /// Ends the session, and its hold on every object. The socket stays open.
  package nonisolated(nonsending) func closeSession() async throws {
    let call = RemoteCall("closeSession", .request)
    try await call.send(over: self.transport)
  }
}

/// What a JSON-RPC server of KurentoAPI implements.
package protocol KurentoAPIServer: Sendable {
  /// Opens a session, or moves one to this socket. A session outlives its socket by 4 to 8 minutes. After that, or
  /// after a restart, the error is 40007.
  func connect(_ params: KurentoAPIConnectParams) async throws -> KurentoAPIConnectResult
  /// Shows that the server is there. A session needs no pings while its socket is open.
  func ping() async throws -> String?
  /// Makes a media object.
  func create(_ params: KurentoAPICreateParams) async throws -> String
  /// Calls an operation of an object. A property `name` is read by `getName`, and written by `setName`.
  func invoke(_ params: KurentoAPIInvokeParams) async throws -> JSONValue?
  /// Says what an object is.
  func describe(_ params: KurentoObject) async throws -> KurentoAPIDescribeResult
  /// Asks for one type of an object's events. Those that are raised while the session has no socket are lost.
  func subscribe(_ params: KurentoAPISubscribeParams) async throws -> String?
  /// Ends a subscription.
  func unsubscribe(_ params: KurentoAPIUnsubscribeParams) async throws
  /// Destroys an object and its children, whoever made it and whoever holds it.
  func release(_ params: KurentoObject) async throws
  /// Ends this session's hold on an object and its children.
  func unref(_ params: KurentoObject) async throws
  /// Ends the session, and its hold on every object. The socket stays open.
  func closeSession() async throws
}

extension KurentoAPIServer {
  /// Runs the method, and returns its result or null. A call that does not fit throws `DispatchError`.
  package nonisolated(nonsending) func dispatch(_ method: String, params: JSONValue?) async throws -> JSONValue {
    switch method {
    case "connect":
      let params = try WireType<KurentoAPIConnectParams>.structure.decodeParams(params)
      let result = try await self.connect(params)
      return WireType<KurentoAPIConnectResult>.structure.encode(result)
    case "ping":
      let result = try await self.ping()
      return KurentoAPIPingResult(value: result).encoded()
    case "create":
      let params = try WireType<KurentoAPICreateParams>.structure.decodeParams(params)
      let result = try await self.create(params)
      return KurentoAPICreateResult(value: result).encoded()
    case "invoke":
      let params = try WireType<KurentoAPIInvokeParams>.structure.decodeParams(params)
      let result = try await self.invoke(params)
      return KurentoAPIInvokeResult(value: result).encoded()
    case "describe":
      let params = try WireType<KurentoObject>.structure.decodeParams(params)
      let result = try await self.describe(params)
      return WireType<KurentoAPIDescribeResult>.structure.encode(result)
    case "subscribe":
      let params = try WireType<KurentoAPISubscribeParams>.structure.decodeParams(params)
      let result = try await self.subscribe(params)
      return KurentoAPISubscribeResult(value: result).encoded()
    case "unsubscribe":
      let params = try WireType<KurentoAPIUnsubscribeParams>.structure.decodeParams(params)
      try await self.unsubscribe(params)
      return .null
    case "release":
      let params = try WireType<KurentoObject>.structure.decodeParams(params)
      try await self.release(params)
      return .null
    case "unref":
      let params = try WireType<KurentoObject>.structure.decodeParams(params)
      try await self.unref(params)
      return .null
    case "closeSession":
      try await self.closeSession()
      return .null
    default:
      let known = [
        "connect",
        "ping",
        "create",
        "invoke",
        "describe",
        "subscribe",
        "unsubscribe",
        "release",
        "unref",
        "closeSession",
      ]
      throw DispatchError.unknownMethod(method, known: known)
    }
  }
}

/// What a server of KurentoAPI sends unasked.
package enum KurentoAPINotification: Sendable, Equatable {
  /// An event that was subscribed to. Events can overtake replies, and each other.
  case onEvent(KurentoAPIOnEventEvent)

  /// Nil for a method that the description does not have.
  package init?(method: String, params: JSONValue?) throws(DispatchError) {
    switch method {
    case "onEvent":
      let params = try WireType<KurentoAPIOnEventEvent>.structure.decodeParams(params)
      self = .onEvent(params)
    default:
      return nil
    }
  }

  package var method: String {
    switch self {
    case .onEvent:
      "onEvent"
    }
  }

  package var params: JSONValue {
    switch self {
    case .onEvent(let params):
      WireType<KurentoAPIOnEventEvent>.structure.encode(params)
    }
  }
}
