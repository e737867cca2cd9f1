// Written by peerd-gen from AtlasClient.json. Change that file, and generate again.

import Basics

public struct LandmarkOutline: Sendable, Equatable {
  public var centre: Position?

  public init(centre: Position? = nil) {
    self.centre = centre
  }
}

public struct Landmark: Sendable, Equatable {
  public var streetAddress: String?
  public var outline: LandmarkOutline?
  public var name: String?
  public var tags: [String]?

  public init(
    streetAddress: String? = nil,
    outline: LandmarkOutline? = nil,
    name: String? = nil,
    tags: [String]? = nil
  ) {
    self.streetAddress = streetAddress
    self.outline = outline
    self.name = name
    self.tags = tags
  }
}

public struct LandmarkReply: Sendable, Equatable {
  public var result: Landmark?
  public var status: String?

  public init(result: Landmark? = nil, status: String? = nil) {
    self.result = result
    self.status = status
  }
}

public struct LandmarkDetailsUrlParams: Sendable, Equatable {
  public var key: String?
  public var reference: String?
  public var precise: String?

  public init(key: String? = nil, reference: String? = nil, precise: String? = nil) {
    self.key = key
    self.reference = reference
    self.precise = precise
  }
}

public struct AtlasClient: Sendable {
  public let transport: any CallTransport

  public init(transport: any CallTransport) {
    self.transport = transport
  }

  public nonisolated(nonsending) func landmarkDetails(
    key: String? = nil,
    reference: String? = nil,
    precise: String? = nil
  ) async throws -> LandmarkReply {
    var call = RemoteCall("landmarkDetails", .http(verb: "GET", path: "/landmark/details/json"))
    call.query = LandmarkDetailsUrlParams(key: key, reference: reference, precise: precise).encoded()
    return try await call.send(over: self.transport, reading: WireType<LandmarkReply>.structure)
  }
}
