import Basics

/// The `error` of a JSON-RPC response.
public struct JSONRPCError: DescribedError, Sendable, Equatable {
  // The standard codes (JSON-RPC 2.0, section 5.1).
  static let parseError = -32700
  static let invalidRequest = -32600
  static let unknownMethod = -32601
  static let internalError = -32603
  static let serverError = -32000

  /// Negative for JSON-RPC's own errors.
  public var code: Int
  /// The other side's words.
  public var message: String
  /// Whatever more the other side has said.
  public var data: JSONValue?

  /// An error to answer a request with.
  public init(code: Int, message: String, data: JSONValue? = nil) {
    self.code = code
    self.message = message
    self.data = data
  }

  /// The message and the code.
  public var description: String { "\(message.excerpt(300)) (error \(code))" }

  package var isUnknownMethod: Bool { code == Self.unknownMethod }

  /// JSON-RPC's error -32601.
  public static func methodNotFound(_ method: String) -> JSONRPCError {
    JSONRPCError(code: unknownMethod, message: "There is no method \(method.quoted).")
  }
}

/// One JSON-RPC 2.0 message. Reading is lenient, since Kurento adds stray members.
package enum JSONRPCMessage: Sendable, Equatable, CustomStringConvertible {
  case request(id: JSONValue, method: String, params: JSONValue?)
  case notification(method: String, params: JSONValue?)
  case response(id: JSONValue, Result<JSONValue, JSONRPCError>)

  /// Throws the error to reply with.
  package init(parsing text: String) throws(JSONRPCError) {
    let json: JSONValue
    do { json = try JSONValue(parsing: text) } catch {
      throw JSONRPCError(code: JSONRPCError.parseError, message: error.description)
    }
    func member(_ name: String) -> JSONValue? { json[name] == .null ? nil : json[name] }

    if let method = json["method"]?.string {
      self =
        member("id").map { .request(id: $0, method: method, params: member("params")) }
        ?? .notification(method: method, params: member("params"))
    } else if let error = member("error") {
      let failure = JSONRPCError(
        code: error["code"]?.integer ?? JSONRPCError.internalError,
        message: error["message"]?.string ?? error.description,
        data: error["data"])
      self = .response(id: json["id"] ?? .null, .failure(failure))
    } else if let id = member("id"), let result = json["result"] {
      self = .response(id: id, .success(result))
    } else {
      throw JSONRPCError(
        code: JSONRPCError.invalidRequest, message: "A message must be one object with a method, a result or an error.")
    }
  }

  package var description: String { json.description }

  package var json: JSONValue {
    var json: JSONObject = ["jsonrpc": "2.0"]
    switch self {
    case .request(let id, let method, let params):
      json["id"] = id
      json["method"] = .string(method)
      json["params"] = params
    case .notification(let method, let params):
      json["method"] = .string(method)
      json["params"] = params
    case .response(let id, .success(let result)):
      json["id"] = id
      json["result"] = result
    case .response(let id, .failure(let error)):
      var body: JSONObject = ["code": JSONValue(error.code), "message": .string(error.message)]
      body["data"] = error.data
      json["id"] = id
      json["error"] = .object(body)
    }
    return .object(json)
  }
}
