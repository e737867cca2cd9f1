/// Carries the calls of generated clients: over HTTP, a WebSocket, a Unix socket, or to a test's own code.
public protocol CallTransport: Sendable {
  /// Returns the reply, or null if there is none.
  func send(_ call: RemoteCall) async throws -> JSONValue
}

/// One call of a generated client.
public struct RemoteCall: Sendable, Equatable {
  /// Whether it goes by HTTP or by JSON-RPC, and how.
  public enum Kind: Sendable, Equatable {
    /// The verb is in upper case.
    case http(verb: String, path: WebPath)
    /// JSON-RPC.
    case request, notification
  }

  /// As the description spells it.
  public var method: String
  /// How it is sent.
  public var kind: Kind
  /// The `request` of an HTTP method, or the `params` of a JSON-RPC one.
  public var body: JSONValue?
  /// The `url_params`, as an object.
  public var query: JSONValue?
  /// The custom sections, by name.
  public var sections: JSONObject = [:]
  /// False if the method describes no reply, so that whatever comes need not be JSON.
  public private(set) var readsReply = false

  /// A call with no arguments yet.
  public init(_ method: String, _ kind: Kind) {
    self.method = method
    self.kind = kind
  }

  /// Sends it, and ignores what the reply holds.
  public nonisolated(nonsending) func send(over transport: any CallTransport) async throws {
    _ = try await transport.send(self)
  }

  /// Sends it, and reads the reply as that type.
  public nonisolated(nonsending) func send<Reply>(over transport: any CallTransport, reading type: WireType<Reply>)
    async throws -> Reply
  {
    var call = self
    call.readsReply = true
    let reply = try await transport.send(call)
    do { return try type.decode(reply) } catch { throw CallError.malformedReply(method: method, error) }
  }
}

/// Why a described call could not be sent, or its reply not read.
public enum CallError: DescribedError, Sendable, Equatable {
  case malformedReply(method: String, JSONShapeError)
  case needsHTTP(method: String)
  case unknownSection(String, method: String)

  /// What went wrong, for a person to read.
  public var description: String {
    switch self {
    case .malformedReply(let method, let fault):
      "\(fault) in the reply to \(method.quoted). Check that the description matches the server's version."
    case .needsHTTP(let method):
      "\(method.quoted) is an HTTP method, and this transport speaks only JSON-RPC. Use a WebServiceProxy."
    case .unknownSection(let name, let method):
      "This transport cannot send the section \(name.quoted) of \(method.quoted). Wrap it in one that takes that "
        + "section out of the call."
    }
  }
}

/// Why a generated dispatcher did not call the server.
public enum DispatchError: DescribedError, Sendable, Equatable {
  case unknownMethod(String, known: [String])
  case invalidParams(JSONShapeError)

  /// JSON-RPC's standard code.
  public var code: Int { if case .unknownMethod = self { -32601 } else { -32602 } }

  /// What went wrong, for a person to read.
  public var description: String {
    switch self {
    case .unknownMethod(let method, let known):
      "There is no method \(method.quoted)." + (method.nearest(in: known).map { " Did you mean \($0.quoted)?" } ?? "")
    case .invalidParams(let fault): "\(fault) in the request's params."
    }
  }
}

extension WireType {
  /// Reads a request's params, as a generated dispatcher does.
  public func decodeParams(_ params: JSONValue?) throws(DispatchError) -> Value {
    do { return try decode(params ?? .null) } catch { throw .invalidParams(error) }
  }
}
