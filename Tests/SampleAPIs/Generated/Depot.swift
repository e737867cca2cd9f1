// Written by peerd-gen from Depot.json. Change that file, and generate again.

import Basics
import FoundationEssentials

public enum Speed: String, Codable, Sendable, CaseIterable {
  case nextDay = "next-day"
  case `default`
  case none
}

public enum Floor: Int, Codable, Sendable, CaseIterable {
  case cellar = -1
  /// At the door.
  case ground = 0
}

public struct Item: Sendable, Equatable {
  public var id: Int64
  public var weightKg: Double?

  public init(id: Int64, weightKg: Double? = nil) {
    self.id = id
    self.weightKg = weightKg
  }
}

public struct ParcelScansItemItem: Sendable, Equatable {
  public var by: String?

  public init(by: String? = nil) {
    self.by = by
  }
}

public struct Parcel: Sendable, Equatable {
  public var id: Int64
  public var weightKg: Double?
  public var `class`: Int32?
  public var fragile: Bool?
  public var speed: Speed
  public var floor: Floor?
  public var sentAt: Date?
  public var dueAt: Date?
  public var label: Data?
  public var notes: JSONValue?
  public var customs: [JSONValue]?
  public var stops: [String: Position]?
  @Indirect public var inner: Parcel?
  public var scans: [[ParcelScansItemItem]]?

  public init(
    id: Int64,
    weightKg: Double? = nil,
    `class`: Int32? = nil,
    fragile: Bool? = nil,
    speed: Speed = Speed.none,
    floor: Floor? = nil,
    sentAt: Date? = nil,
    dueAt: Date? = nil,
    label: Data? = nil,
    notes: JSONValue? = nil,
    customs: [JSONValue]? = nil,
    stops: [String: Position]? = nil,
    inner: Parcel? = nil,
    scans: [[ParcelScansItemItem]]? = nil
  ) {
    self.id = id
    self.weightKg = weightKg
    self.`class` = `class`
    self.fragile = fragile
    self.speed = speed
    self.floor = floor
    self.sentAt = sentAt
    self.dueAt = dueAt
    self.label = label
    self.notes = notes
    self.customs = customs
    self.stops = stops
    self.inner = inner
    self.scans = scans
  }
}

extension Item {
  /// Keeps the fields that the two have in common.
  public init(_ derived: Parcel) {
    self.init(id: derived.id, weightKg: derived.weightKg)
  }
}

public struct StoreUrlParams: Sendable, Equatable {
  public var tags: [String]?
  public var since: Date?
  public var speed: Speed?
  public var id: Int32?

  public init(tags: [String]? = nil, since: Date? = nil, speed: Speed? = nil, id: Int32? = nil) {
    self.tags = tags
    self.since = since
    self.speed = speed
    self.id = id
  }
}

public struct StoreHeaders: Sendable, Equatable {
  public var xApiKey: String?

  public init(xApiKey: String? = nil) {
    self.xApiKey = xApiKey
  }
}

public struct StoreInfo: Sendable, Equatable {
  public var shelf: String?

  public init(shelf: String? = nil) {
    self.shelf = shelf
  }
}

public struct WeighRequest: Sendable, Equatable {
  public var id: Int64?

  public init(id: Int64? = nil) {
    self.id = id
  }
}

public struct DiscardAudit: Sendable, Equatable {
  public var reason: String?

  public init(reason: String? = nil) {
    self.reason = reason
  }
}

/// A parcel service, which has one of everything that an HTTP interface can have.
public struct Depot: Sendable {
  public let transport: any CallTransport

  public init(transport: any CallTransport) {
    self.transport = transport
  }

  public nonisolated(nonsending) func store(
    owner: String,
    id: String,
    tags: [String]? = nil,
    since: Date? = nil,
    speed: Speed? = nil,
    urlParamsId: Int32? = nil,
    request: Parcel,
    xApiKey: String? = nil
  ) async throws -> String? {
    var call = RemoteCall("store", .http(verb: "PUT", path: "owners/\(owner)/parcels/\(id)"))
    call.query = StoreUrlParams(tags: tags, since: since, speed: speed, id: urlParamsId).encoded()
    call.body = WireType<Parcel>.structure.encode(request)
    call.sections["headers"] = StoreHeaders(xApiKey: xApiKey).encoded()
    return try await call.send(over: self.transport, reading: WireType<StoreInfo>.structure).shelf
  }

  public nonisolated(nonsending) func weigh(id: Int64? = nil) async throws -> Double {
    var call = RemoteCall("weigh", .http(verb: "POST", path: "scales"))
    call.body = WeighRequest(id: id).encoded()
    return try await call.send(over: self.transport, reading: WireType<Double>.double)
  }

  public nonisolated(nonsending) func probe() async throws {
    let call = RemoteCall("probe", .http(verb: "HEAD", path: "parcels"))
    try await call.send(over: self.transport)
  }

  public nonisolated(nonsending) func allowed() async throws {
    let call = RemoteCall("allowed", .http(verb: "OPTIONS", path: "parcels"))
    try await call.send(over: self.transport)
  }

  public nonisolated(nonsending) func trace() async throws {
    let call = RemoteCall("trace", .http(verb: "TRACE", path: "parcels"))
    try await call.send(over: self.transport)
  }

  public nonisolated(nonsending) func `discard`(reason: String? = nil) async throws {
    var call = RemoteCall("discard", .http(verb: "DELETE", path: "parcels"))
    call.sections["audit"] = DiscardAudit(reason: reason).encoded()
    try await call.send(over: self.transport)
  }
}
