// Written by peerd-gen from TreeAPI.json. Change that file, and generate again.

import Basics

package struct TreeName: JSONCodable {
  package var treeId: String

  package init(treeId: String) {
    self.treeId = treeId
  }

  package init(decoding json: JSONValue) throws(JSONShapeError) {
    let fields = try FieldReader(json)
    self.treeId = try fields.required("treeId", .string)
  }

  package func encoded() -> JSONValue {
    var fields = FieldWriter()
    fields.add("treeId", self.treeId, .string)
    return fields.json
  }
}

package struct TreeOffer: JSONCodable {
  package var treeId: String
  package var offerSdp: String

  package init(treeId: String, offerSdp: String) {
    self.treeId = treeId
    self.offerSdp = offerSdp
  }

  package init(decoding json: JSONValue) throws(JSONShapeError) {
    let fields = try FieldReader(json)
    self.treeId = try fields.required("treeId", .string)
    self.offerSdp = try fields.required("offerSdp", .string)
  }

  package func encoded() -> JSONValue {
    var fields = FieldWriter()
    fields.add("treeId", self.treeId, .string)
    fields.add("offerSdp", self.offerSdp, .string)
    return fields.json
  }
}

/// An ICE candidate, in either direction.
package struct TreeCandidate: JSONCodable {
  package var treeId: String
  /// Absent for the source.
  package var sinkId: String?
  /// Starts with `candidate:`.
  package var candidate: String
  /// Kurento needs it.
  package var sdpMid: String?
  /// Kurento needs it, and routes the candidate by it.
  package var sdpMLineIndex: Int32?

  package init(
    treeId: String,
    sinkId: String? = nil,
    candidate: String,
    sdpMid: String? = nil,
    sdpMLineIndex: Int32? = nil
  ) {
    self.treeId = treeId
    self.sinkId = sinkId
    self.candidate = candidate
    self.sdpMid = sdpMid
    self.sdpMLineIndex = sdpMLineIndex
  }

  package init(decoding json: JSONValue) throws(JSONShapeError) {
    let fields = try FieldReader(json)
    self.treeId = try fields.required("treeId", .string)
    self.sinkId = try fields.optional("sinkId", .string)
    self.candidate = try fields.required("candidate", .string)
    self.sdpMid = try fields.optional("sdpMid", .string)
    self.sdpMLineIndex = try fields.optional("sdpMLineIndex", .int32)
  }

  package func encoded() -> JSONValue {
    var fields = FieldWriter()
    fields.add("treeId", self.treeId, .string)
    fields.add("sinkId", self.sinkId, .string)
    fields.add("candidate", self.candidate, .string)
    fields.add("sdpMid", self.sdpMid, .string)
    fields.add("sdpMLineIndex", self.sdpMLineIndex, .int32)
    return fields.json
  }
}

/// The error codes of a Kurento Tree server.
package enum TreeErrorCode: Int, Codable, Sendable, CaseIterable {
  case uncaughtException = -1
  case request = 1
  case tree = 2
}

package struct TreeAPICreateTreeParams: JSONCodable {
  /// Without it, the server chooses an id.
  package var treeId: String?

  package init(treeId: String? = nil) {
    self.treeId = treeId
  }

  package init(decoding json: JSONValue) throws(JSONShapeError) {
    let fields = try FieldReader(json)
    self.treeId = try fields.optional("treeId", .string)
  }

  package func encoded() -> JSONValue {
    var fields = FieldWriter()
    fields.add("treeId", self.treeId, .string)
    return fields.json
  }
}

package struct TreeAPICreateTreeResult: JSONCodable {
  /// The id, if the server chose it.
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

package struct TreeAPISetTreeSourceResult: JSONCodable {
  package var answerSdp: String

  package init(answerSdp: String) {
    self.answerSdp = answerSdp
  }

  package init(decoding json: JSONValue) throws(JSONShapeError) {
    let fields = try FieldReader(json)
    self.answerSdp = try fields.required("answerSdp", .string)
  }

  package func encoded() -> JSONValue {
    var fields = FieldWriter()
    fields.add("answerSdp", self.answerSdp, .string)
    return fields.json
  }
}

package struct TreeAPIAddTreeSinkResult: JSONCodable {
  package var sinkId: String
  package var answerSdp: String

  package init(sinkId: String, answerSdp: String) {
    self.sinkId = sinkId
    self.answerSdp = answerSdp
  }

  package init(decoding json: JSONValue) throws(JSONShapeError) {
    let fields = try FieldReader(json)
    self.sinkId = try fields.required("sinkId", .string)
    self.answerSdp = try fields.required("answerSdp", .string)
  }

  package func encoded() -> JSONValue {
    var fields = FieldWriter()
    fields.add("sinkId", self.sinkId, .string)
    fields.add("answerSdp", self.answerSdp, .string)
    return fields.json
  }
}

package struct TreeAPIRemoveTreeSinkParams: JSONCodable {
  package var treeId: String
  package var sinkId: String

  package init(treeId: String, sinkId: String) {
    self.treeId = treeId
    self.sinkId = sinkId
  }

  package init(decoding json: JSONValue) throws(JSONShapeError) {
    let fields = try FieldReader(json)
    self.treeId = try fields.required("treeId", .string)
    self.sinkId = try fields.required("sinkId", .string)
  }

  package func encoded() -> JSONValue {
    var fields = FieldWriter()
    fields.add("treeId", self.treeId, .string)
    fields.add("sinkId", self.sinkId, .string)
    return fields.json
  }
}

/// Kurento Tree: JSON-RPC over a WebSocket, which hands one source to many sinks. Kurento frees nothing when a session
/// ends.
package struct TreeAPI: Sendable {
  package let transport: any CallTransport

  package init(transport: any CallTransport) {
    self.transport = transport
  }

  /// Makes a tree. It succeeds if the tree exists already.
  /// - Parameter treeId: Without it, the server chooses an id.
  package nonisolated(nonsending) func createTree(treeId: String? = nil) async throws -> String? {
    var call = RemoteCall("createTree", .request)
    call.body = TreeAPICreateTreeParams(treeId: treeId).encoded()
    return try await call.send(over: self.transport, reading: WireType<TreeAPICreateTreeResult>.structure).value
  }

  /// Frees a tree with its source and sinks. Kurento fails on a tree that has no source.
  package nonisolated(nonsending) func releaseTree(params: TreeName) async throws {
    var call = RemoteCall("releaseTree", .request)
    call.body = WireType<TreeName>.structure.encode(params)
    try await call.send(over: self.transport)
  }

  /// Starts the tree's stream. Kurento refuses to replace a source that has sinks.
  package nonisolated(nonsending) func setTreeSource(params: TreeOffer) async throws -> String {
    var call = RemoteCall("setTreeSource", .request)
    call.body = WireType<TreeOffer>.structure.encode(params)
    return try await call.send(over: self.transport, reading: WireType<TreeAPISetTreeSourceResult>.structure).answerSdp
  }

  /// Ends the tree's stream. Kurento refuses while there are sinks.
  package nonisolated(nonsending) func removeTreeSource(params: TreeName) async throws {
    var call = RemoteCall("removeTreeSource", .request)
    call.body = WireType<TreeName>.structure.encode(params)
    try await call.send(over: self.transport)
  }

  /// Subscribes to the tree's stream. It fails while the tree has no source.
  package nonisolated(nonsending) func addTreeSink(params: TreeOffer) async throws -> TreeAPIAddTreeSinkResult {
    var call = RemoteCall("addTreeSink", .request)
    call.body = WireType<TreeOffer>.structure.encode(params)
    return try await call.send(over: self.transport, reading: WireType<TreeAPIAddTreeSinkResult>.structure)
  }

  /// Ends a subscription.
  package nonisolated(nonsending) func removeTreeSink(treeId: String, sinkId: String) async throws {
    var call = RemoteCall("removeTreeSink", .request)
    call.body = TreeAPIRemoveTreeSinkParams(treeId: treeId, sinkId: sinkId).encoded()
    try await call.send(over: self.transport)
  }

  /// Gives the server a candidate, after the answer that it belongs to.
  package nonisolated(nonsending) func addIceCandidate(params: TreeCandidate) async throws {
    var call = RemoteCall("addIceCandidate", .request)
    call.body = WireType<TreeCandidate>.structure.encode(params)
    try await call.send(over: self.transport)
  }
}

/// What a JSON-RPC server of TreeAPI implements.
package protocol TreeAPIServer: Sendable {
  /// Makes a tree. It succeeds if the tree exists already.
  func createTree(_ params: TreeAPICreateTreeParams) async throws -> String?
  /// Frees a tree with its source and sinks. Kurento fails on a tree that has no source.
  func releaseTree(_ params: TreeName) async throws
  /// Starts the tree's stream. Kurento refuses to replace a source that has sinks.
  func setTreeSource(_ params: TreeOffer) async throws -> String
  /// Ends the tree's stream. Kurento refuses while there are sinks.
  func removeTreeSource(_ params: TreeName) async throws
  /// Subscribes to the tree's stream. It fails while the tree has no source.
  func addTreeSink(_ params: TreeOffer) async throws -> TreeAPIAddTreeSinkResult
  /// Ends a subscription.
  func removeTreeSink(_ params: TreeAPIRemoveTreeSinkParams) async throws
  /// Gives the server a candidate, after the answer that it belongs to.
  func addIceCandidate(_ params: TreeCandidate) async throws
}

extension TreeAPIServer {
  /// Runs the method, and returns its result or null. A call that does not fit throws `DispatchError`.
  package nonisolated(nonsending) func dispatch(_ method: String, params: JSONValue?) async throws -> JSONValue {
    switch method {
    case "createTree":
      let params = try WireType<TreeAPICreateTreeParams>.structure.decodeParams(params)
      let result = try await self.createTree(params)
      return TreeAPICreateTreeResult(value: result).encoded()
    case "releaseTree":
      let params = try WireType<TreeName>.structure.decodeParams(params)
      try await self.releaseTree(params)
      return .null
    case "setTreeSource":
      let params = try WireType<TreeOffer>.structure.decodeParams(params)
      let result = try await self.setTreeSource(params)
      return TreeAPISetTreeSourceResult(answerSdp: result).encoded()
    case "removeTreeSource":
      let params = try WireType<TreeName>.structure.decodeParams(params)
      try await self.removeTreeSource(params)
      return .null
    case "addTreeSink":
      let params = try WireType<TreeOffer>.structure.decodeParams(params)
      let result = try await self.addTreeSink(params)
      return WireType<TreeAPIAddTreeSinkResult>.structure.encode(result)
    case "removeTreeSink":
      let params = try WireType<TreeAPIRemoveTreeSinkParams>.structure.decodeParams(params)
      try await self.removeTreeSink(params)
      return .null
    case "addIceCandidate":
      let params = try WireType<TreeCandidate>.structure.decodeParams(params)
      try await self.addIceCandidate(params)
      return .null
    default:
      let known = [
        "createTree",
        "releaseTree",
        "setTreeSource",
        "removeTreeSource",
        "addTreeSink",
        "removeTreeSink",
        "addIceCandidate",
      ]
      throw DispatchError.unknownMethod(method, known: known)
    }
  }
}

/// What a server of TreeAPI sends unasked.
package enum TreeAPINotification: Sendable, Equatable {
  /// One of the server's candidates. Kurento can send it before the answer that names its sink.
  case iceCandidate(TreeCandidate)

  /// Nil for a method that the description does not have.
  package init?(method: String, params: JSONValue?) throws(DispatchError) {
    switch method {
    case "iceCandidate":
      let params = try WireType<TreeCandidate>.structure.decodeParams(params)
      self = .iceCandidate(params)
    default:
      return nil
    }
  }

  package var method: String {
    switch self {
    case .iceCandidate:
      "iceCandidate"
    }
  }

  package var params: JSONValue {
    switch self {
    case .iceCandidate(let params):
      WireType<TreeCandidate>.structure.encode(params)
    }
  }
}
