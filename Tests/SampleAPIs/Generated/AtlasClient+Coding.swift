// Written by peerd-gen from AtlasClient.json. Change that file, and generate again.

import Basics

extension LandmarkOutline: JSONCodable {
  public init(decoding json: JSONValue) throws(JSONShapeError) {
    let fields = try FieldReader(json)
    self.centre = try fields.optional("centre", .structure)
  }

  public func encoded() -> JSONValue {
    var fields = FieldWriter()
    fields.add("centre", self.centre, .structure)
    return fields.json
  }
}

extension Landmark: JSONCodable {
  public init(decoding json: JSONValue) throws(JSONShapeError) {
    let fields = try FieldReader(json)
    self.streetAddress = try fields.optional("street_address", .string)
    self.outline = try fields.optional("outline", .structure)
    self.name = try fields.optional("name", .string)
    self.tags = try fields.optional("tags", .array(.string))
  }

  public func encoded() -> JSONValue {
    var fields = FieldWriter()
    fields.add("street_address", self.streetAddress, .string)
    fields.add("outline", self.outline, .structure)
    fields.add("name", self.name, .string)
    fields.add("tags", self.tags, .array(.string))
    return fields.json
  }
}

extension LandmarkReply: JSONCodable {
  public init(decoding json: JSONValue) throws(JSONShapeError) {
    let fields = try FieldReader(json)
    self.result = try fields.optional("result", .structure)
    self.status = try fields.optional("status", .string)
  }

  public func encoded() -> JSONValue {
    var fields = FieldWriter()
    fields.add("result", self.result, .structure)
    fields.add("status", self.status, .string)
    return fields.json
  }
}

extension LandmarkDetailsUrlParams: JSONCodable {
  public init(decoding json: JSONValue) throws(JSONShapeError) {
    let fields = try FieldReader(json)
    self.key = try fields.optional("key", .string)
    self.reference = try fields.optional("reference", .string)
    self.precise = try fields.optional("precise", .string)
  }

  public func encoded() -> JSONValue {
    var fields = FieldWriter()
    fields.add("key", self.key, .string)
    fields.add("reference", self.reference, .string)
    fields.add("precise", self.precise, .string)
    return fields.json
  }
}
