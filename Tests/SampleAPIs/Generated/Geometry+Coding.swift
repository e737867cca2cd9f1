// Written by peerd-gen from Geometry.json. Change that file, and generate again.

import Basics

extension Position: JSONCodable {
  public init(decoding json: JSONValue) throws(JSONShapeError) {
    let fields = try FieldReader(json)
    self.lat = try fields.optional("lat", .double)
    self.lng = try fields.optional("lng", .double)
  }

  public func encoded() -> JSONValue {
    var fields = FieldWriter()
    fields.add("lat", self.lat, .double)
    fields.add("lng", self.lng, .double)
    return fields.json
  }
}
