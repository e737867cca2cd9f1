import Basics

extension JSONRPCClient {
  /// Encodes the params, and decodes the result. A result of another shape throws `JSONShapeError`.
  @_disfavoredOverload
  public func request<Result: Decodable & Sendable>(
    _ method: String, params: some Encodable & Sendable, as _: Result.Type = Result.self, timeout: Duration? = nil,
    retries: Int? = nil
  ) async throws -> Result {
    let json: JSONValue? = try JSONValue(encoding: params)
    return try await request(method, params: json, timeout: timeout, retries: retries) { try $0.decoded() }
  }

  /// Decodes the result. One of another shape throws `JSONShapeError`.
  public func request<Result: Decodable & Sendable>(
    _ method: String, params: JSONValue? = nil, as _: Result.Type, timeout: Duration? = nil, retries: Int? = nil
  ) async throws -> Result {
    try await request(method, params: params, timeout: timeout, retries: retries) { try $0.decoded() }
  }

  /// Takes named params with variables in them, as in `["user": name, "count": count]`.
  @_disfavoredOverload @discardableResult
  public func request(
    _ method: String, params: KeyValuePairs<String, any Encodable & Sendable>, timeout: Duration? = nil,
    retries: Int? = nil
  ) async throws -> JSONValue {
    try await request(method, params: JSONValue(object: params), timeout: timeout, retries: retries) { $0 }
  }

  /// Encodes the params.
  @_disfavoredOverload
  public func notify(_ method: String, params: some Encodable & Sendable) async throws {
    let json: JSONValue? = try JSONValue(encoding: params)
    try await notify(method, params: json)
  }
}
