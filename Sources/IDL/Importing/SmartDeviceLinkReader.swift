import Basics

/// An element of an XML document.
package struct XMLElement {
  package let name: String
  package let attributes: [String: String]
  package var children: [XMLElement] = []
  package var text = ""

  package init(name: String, attributes: [String: String]) {
    self.name = name
    self.attributes = attributes
  }

  fileprivate subscript(attribute: String) -> String? { attributes[attribute] }

  /// One that has `until` is of an earlier version of the interface.
  fileprivate func current(_ name: String) -> [XMLElement] {
    children.filter { $0.name == name && $0["name"] != nil && $0["until"] == nil && $0["removed"] != "true" }
  }

  fileprivate var prose: String? {
    children.filter { $0.name == "description" }.map(\.text).joined(separator: " ").asProse
  }
}

extension Catalog {
  /// Reads SmartDeviceLink's `MOBILE_API.xml`. A request's response of the same name is its result.
  package init(smartDeviceLink root: XMLElement, path: String) throws(IDLError) {
    guard root.name == "interface" else {
      throw IDLError(
        path: path,
        message:
          "The format of this XML is unknown: it starts with <\(root.name.excerpt(40))>, and SmartDeviceLink's with "
          + "<interface>. Give a file such as MOBILE_API.xml.")
    }
    var reader = SmartDeviceLinkReader(root)
    let methods = reader.read()
    self.init(importing: methods, types: reader.types, summary: root["name"], from: path)
  }
}

private struct SmartDeviceLinkReader {
  private static let scalars: [String: ValueType.Scalar] = [
    "String": .string, "Integer": .int64, "Float": .double, "Double": .double, "Boolean": .bool,
  ]

  var types: [String: TypeDeclaration] = [:]
  private let root: XMLElement
  private let typeNames: Set<String>

  init(_ root: XMLElement) {
    self.root = root
    typeNames = Set((root.current("enum") + root.current("struct")).compactMap { $0["name"] })
  }

  mutating func read() -> [Method] {
    for element in root.current("enum") {
      let cases = element.current("element").map {
        TypeDeclaration.Case(name: $0["name"] ?? "", value: .string($0["name"] ?? ""), description: $0.prose)
      }
      declare(TypeDeclaration(name: element["name"] ?? "", description: element.prose, cases: cases))
    }
    for element in root.current("struct") {
      declare(TypeDeclaration(name: element["name"] ?? "", description: element.prose, fields: fields(of: element)))
    }
    var results: [String: ValueType] = [:]
    for response in root.current("function") where response["messagetype"] == "response" {
      let name = response["name"] ?? ""
      results[name] = types.addStruct(of: fields(of: response), near: name + "Response")
    }
    return root.current("function").filter { $0["messagetype"] != "response" }.map { function in
      let name = function["name"] ?? ""
      return Method(
        name: name, kind: function["messagetype"] == "notification" ? .serverNotification : .request,
        description: function.prose, params: types.addStruct(of: fields(of: function), near: name + "Params"),
        result: results[name])
    }
  }

  private mutating func declare(_ type: TypeDeclaration) { types[type.name] = type }

  private func fields(of element: XMLElement) -> [Field] {
    element.current("param").map { param in
      let typeName = param["type"] ?? ""
      let item: ValueType = typeNames.contains(typeName) ? .named(typeName) : .scalar(Self.scalars[typeName] ?? .raw)
      let defaultValue = param["defvalue"].map { (try? JSONValue(parsing: $0)) ?? .string($0) }
      var field = Field(
        name: param["name"] ?? "", type: param["array"] == "true" ? .array(item) : item,
        isRequired: param["mandatory"] != "false" && defaultValue == nil, defaultValue: defaultValue,
        description: param.prose)
      field.limits = Self.limits(of: param, isText: typeName == "String")
      return field
    }
  }

  private static func limits(of param: XMLElement, isText: Bool) -> Limits {
    func count(_ name: String) -> Int? { param[name].flatMap { Int($0) } }
    func bound(_ name: String) -> Limits.Bound? {
      param[name].flatMap { Double($0) }.flatMap { $0.isFinite && !isText ? Limits.Bound(value: $0) : nil }
    }
    var limits = Limits()
    (limits.minimum, limits.maximum) = (bound("minvalue"), bound("maxvalue"))
    (limits.minItems, limits.maxItems) = (count("minsize"), count("maxsize"))
    // SmartDeviceLink takes no empty text, unless a parameter says so.
    if isText { (limits.minLength, limits.maxLength) = (count("minlength") ?? 1, count("maxlength")) }
    return limits
  }
}
