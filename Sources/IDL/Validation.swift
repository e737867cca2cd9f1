import Basics

extension Catalog {
  /// Every way in which a value departs from a type. Unlike generated code, it also reports fields that are unknown.
  package func faults(in value: JSONValue, as type: ValueType) -> [JSONShapeError] {
    func expected(_ what: String) -> [JSONShapeError] { [.invalid(path: "", expected: what)] }
    func faults(under name: String, _ value: JSONValue, _ type: ValueType) -> [JSONShapeError] {
      self.faults(in: value, as: type).map { $0.under(name) }
    }

    switch type {
    case .scalar(let scalar): return scalar.fault(in: value).map { [$0] } ?? []
    case .array(let element):
      return value.array?.enumerated().flatMap { faults(under: String($0), $1, element) } ?? expected("an array")
    case .map(let element):
      return value.object?.filter { $0.value != .null }.flatMap { faults(under: $0, $1, element) }
        ?? expected("an object")
    case .named(let name):
      if let choices = types[name]?.cases?.map(\.value) {
        return choices.contains(value) ? [] : expected("one of " + choices.map(\.description).joined(separator: ", "))
      }
      return self.faults(
        in: value, asStructOf: types[name]?.fields ?? [], allowingOthers: types[name]?.allowsOtherFields == true)
    }
  }

  package func faults(in value: JSONValue, asStructOf fields: [Field], allowingOthers: Bool = false) -> [JSONShapeError]
  {
    guard let members = value.object else { return [.invalid(path: "", expected: "an object")] }
    let names = fields.map(\.name)
    let unknown = members.filter { !allowingOthers && !names.contains($0.name) }.map { name, _ in
      let nearest = name.nearest(in: names).map { ", or spelled \($0.quoted)" } ?? ""
      return JSONShapeError.invalid(path: name, expected: "left out" + nearest)
    }
    return unknown
      + fields.flatMap { field -> [JSONShapeError] in
        guard let member = members[field.name], member != .null else {
          return field.isRequired ? [.missing(path: field.name)] : []
        }
        let wrongTypes = faults(in: member, as: field.type)
        return (wrongTypes.isEmpty ? field.limits.faults(in: member) : wrongTypes).map { $0.under(field.name) }
      }
  }
}

extension ValueType.Scalar {
  fileprivate func fault(in value: JSONValue) -> JSONShapeError? {
    func check<Value>(_ type: WireType<Value>) -> JSONShapeError? {
      do { _ = try type.decode(value) } catch { return error }
      return nil
    }
    return switch self {
    case .int32: check(.int32)
    case .int64: check(.int64)
    case .bool: check(.bool)
    case .double: check(.double)
    case .string: check(.string)
    case .raw: check(.raw)
    case .rawstr: check(.rawstr)
    case .date: check(.date)
    case .isodate: check(.isodate)
    case .binary: check(.binary)
    }
  }
}
