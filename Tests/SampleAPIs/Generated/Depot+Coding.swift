// Written by peerd-gen from Depot.json. Change that file, and generate again.

import Basics
import FoundationEssentials

extension Item: JSONCodable {
  public init(decoding json: JSONValue) throws(JSONShapeError) {
    let fields = try FieldReader(json)
    self.id = try fields.required("id", .int64)
    self.weightKg = try fields.optional("weight_kg", .double)
  }

  public func encoded() -> JSONValue {
    var fields = FieldWriter()
    fields.add("id", self.id, .int64)
    fields.add("weight_kg", self.weightKg, .double)
    return fields.json
  }
}

extension ParcelScansItemItem: JSONCodable {
  public init(decoding json: JSONValue) throws(JSONShapeError) {
    let fields = try FieldReader(json)
    self.by = try fields.optional("by", .string)
  }

  public func encoded() -> JSONValue {
    var fields = FieldWriter()
    fields.add("by", self.by, .string)
    return fields.json
  }
}

extension Parcel: JSONCodable {
  public init(decoding json: JSONValue) throws(JSONShapeError) {
    let fields = try FieldReader(json)
    let id: Int64 = try fields.required("id", .int64)
    let weightKg: Double? = try fields.optional("weight_kg", .double)
    let `class`: Int32? = try fields.optional("class", .int32)
    let fragile: Bool? = try fields.optional("fragile", .bool)
    let speed: Speed = try fields.optional("speed", .enumeration) ?? Speed.none
    let floor: Floor? = try fields.optional("floor", .enumeration)
    let sentAt: Date? = try fields.optional("sent_at", .date)
    let dueAt: Date? = try fields.optional("due_at", .isodate)
    let label: Data? = try fields.optional("label", .binary)
    let notes: JSONValue? = try fields.optional("notes", .raw)
    let customs: [JSONValue]? = try fields.optional("customs", .array(.rawstr))
    let stops: [String: Position]? = try fields.optional("stops", .map(.structure))
    let inner: Parcel? = try fields.optional("inner", .structure)
    let scans: [[ParcelScansItemItem]]? = try fields.optional("scans", .array(.array(.structure)))
    self.init(
      id: id,
      weightKg: weightKg,
      class: `class`,
      fragile: fragile,
      speed: speed,
      floor: floor,
      sentAt: sentAt,
      dueAt: dueAt,
      label: label,
      notes: notes,
      customs: customs,
      stops: stops,
      inner: inner,
      scans: scans
    )
  }

  public func encoded() -> JSONValue {
    var fields = FieldWriter()
    fields.add("id", self.id, .int64)
    fields.add("weight_kg", self.weightKg, .double)
    fields.add("class", self.`class`, .int32)
    fields.add("fragile", self.fragile, .bool)
    fields.add("speed", self.speed, .enumeration)
    fields.add("floor", self.floor, .enumeration)
    fields.add("sent_at", self.sentAt, .date)
    fields.add("due_at", self.dueAt, .isodate)
    fields.add("label", self.label, .binary)
    fields.add("notes", self.notes, .raw)
    fields.add("customs", self.customs, .array(.rawstr))
    fields.add("stops", self.stops, .map(.structure))
    fields.add("inner", self.inner, .structure)
    fields.add("scans", self.scans, .array(.array(.structure)))
    return fields.json
  }
}

extension StoreUrlParams: JSONCodable {
  public init(decoding json: JSONValue) throws(JSONShapeError) {
    let fields = try FieldReader(json)
    self.tags = try fields.optional("tags", .array(.string))
    self.since = try fields.optional("since", .date)
    self.speed = try fields.optional("speed", .enumeration)
    self.id = try fields.optional("id", .int32)
  }

  public func encoded() -> JSONValue {
    var fields = FieldWriter()
    fields.add("tags", self.tags, .array(.string))
    fields.add("since", self.since, .date)
    fields.add("speed", self.speed, .enumeration)
    fields.add("id", self.id, .int32)
    return fields.json
  }
}

extension StoreHeaders: JSONCodable {
  public init(decoding json: JSONValue) throws(JSONShapeError) {
    let fields = try FieldReader(json)
    self.xApiKey = try fields.optional("X-Api-Key", .string)
  }

  public func encoded() -> JSONValue {
    var fields = FieldWriter()
    fields.add("X-Api-Key", self.xApiKey, .string)
    return fields.json
  }
}

extension StoreInfo: JSONCodable {
  public init(decoding json: JSONValue) throws(JSONShapeError) {
    let fields = try FieldReader(json)
    self.shelf = try fields.optional("shelf", .string)
  }

  public func encoded() -> JSONValue {
    var fields = FieldWriter()
    fields.add("shelf", self.shelf, .string)
    return fields.json
  }
}

extension WeighRequest: JSONCodable {
  public init(decoding json: JSONValue) throws(JSONShapeError) {
    let fields = try FieldReader(json)
    self.id = try fields.optional("id", .int64)
  }

  public func encoded() -> JSONValue {
    var fields = FieldWriter()
    fields.add("id", self.id, .int64)
    return fields.json
  }
}

extension DiscardAudit: JSONCodable {
  public init(decoding json: JSONValue) throws(JSONShapeError) {
    let fields = try FieldReader(json)
    self.reason = try fields.optional("reason", .string)
  }

  public func encoded() -> JSONValue {
    var fields = FieldWriter()
    fields.add("reason", self.reason, .string)
    return fields.json
  }
}
