// Written by peerd-gen from Abacus.json. Change that file, and generate again.

import Basics

public struct AbacusAddParams: Sendable, Equatable {
  public var amount: Int32
  public var times: Int32

  public init(amount: Int32, times: Int32 = 1) {
    self.amount = amount
    self.times = times
  }
}

public struct AbacusAddResult: Sendable, Equatable {
  public var total: Int64

  public init(total: Int64) {
    self.total = total
  }
}

public struct AbacusOverflowedEvent: Sendable, Equatable {
  public var at: Int64?

  public init(at: Int64? = nil) {
    self.at = at
  }
}

public struct Abacus: Sendable {
  public let transport: any CallTransport

  public init(transport: any CallTransport) {
    self.transport = transport
  }

  public nonisolated(nonsending) func add(amount: Int32, times: Int32 = 1) async throws -> Int64 {
    var call = RemoteCall("add", .request)
    call.body = AbacusAddParams(amount: amount, times: times).encoded()
    return try await call.send(over: self.transport, reading: WireType<AbacusAddResult>.structure).total
  }

  public nonisolated(nonsending) func reset() async throws {
    let call = RemoteCall("reset", .notification)
    try await call.send(over: self.transport)
  }
}

/// What a JSON-RPC server of Abacus implements.
public protocol AbacusServer: Sendable {
  func add(_ params: AbacusAddParams) async throws -> Int64
  func reset() async throws
}

extension AbacusServer {
  /// Runs the method, and returns its result or null. A call that does not fit throws `DispatchError`.
  public nonisolated(nonsending) func dispatch(_ method: String, params: JSONValue?) async throws -> JSONValue {
    switch method {
    case "add":
      let params = try WireType<AbacusAddParams>.structure.decodeParams(params)
      let result = try await self.add(params)
      return AbacusAddResult(total: result).encoded()
    case "reset":
      try await self.reset()
      return .null
    default:
      let known = ["add", "reset"]
      throw DispatchError.unknownMethod(method, known: known)
    }
  }
}

/// What a server of Abacus sends unasked.
public enum AbacusNotification: Sendable, Equatable {
  case overflowed(AbacusOverflowedEvent)

  /// Nil for a method that the description does not have.
  public init?(method: String, params: JSONValue?) throws(DispatchError) {
    switch method {
    case "overflowed":
      let params = try WireType<AbacusOverflowedEvent>.structure.decodeParams(params)
      self = .overflowed(params)
    default:
      return nil
    }
  }

  public var method: String {
    switch self {
    case .overflowed:
      "overflowed"
    }
  }

  public var params: JSONValue {
    switch self {
    case .overflowed(let params):
      WireType<AbacusOverflowedEvent>.structure.encode(params)
    }
  }
}
