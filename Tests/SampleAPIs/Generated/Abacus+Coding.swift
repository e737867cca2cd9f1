// Written by peerd-gen from Abacus.json. Change that file, and generate again.

import Basics

extension AbacusAddParams: JSONCodable {
  public init(decoding json: JSONValue) throws(JSONShapeError) {
    let fields = try FieldReader(json)
    self.amount = try fields.required("amount", .int32)
    self.times = try fields.optional("times", .int32) ?? 1
  }

  public func encoded() -> JSONValue {
    var fields = FieldWriter()
    fields.add("amount", self.amount, .int32)
    fields.add("times", self.times, .int32)
    return fields.json
  }
}

extension AbacusAddResult: JSONCodable {
  public init(decoding json: JSONValue) throws(JSONShapeError) {
    let fields = try FieldReader(json)
    self.total = try fields.required("total", .int64)
  }

  public func encoded() -> JSONValue {
    var fields = FieldWriter()
    fields.add("total", self.total, .int64)
    return fields.json
  }
}

extension AbacusOverflowedEvent: JSONCodable {
  public init(decoding json: JSONValue) throws(JSONShapeError) {
    let fields = try FieldReader(json)
    self.at = try fields.optional("at", .int64)
  }

  public func encoded() -> JSONValue {
    var fields = FieldWriter()
    fields.add("at", self.at, .int64)
    return fields.json
  }
}
