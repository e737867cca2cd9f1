import Basics

/// The format of a description, told by its content.
package enum DescriptionFormat {
  case native
  case openRPC(JSONValue)
  case kurentoModule(JSONValue)
  case xml(String)
  case unknown(resembles: String?)

  private static let kurentoKeys = ["remoteClasses", "complexTypes", "events", "kurentoVersion"]

  /// Whatever might be a damaged file of a known format counts as native, whose reader says where the damage is.
  package init(of bytes: [UInt8]) {
    let text = ((try? decodeText(bytes)) ?? "").trimmed
    if text.hasPrefix("<") {
      self = .xml(text)
    } else if let json = try? JSONValue(parsingLeniently: text) {
      self.init(of: json)
    } else {
      self = text.isEmpty || text.contains("{") && !text.hasPrefix("openapi") ? .native : .unknown(resembles: nil)
    }
  }

  init(of json: JSONValue) {
    if json["iface"] != nil {
      self = .native
    } else if json["openrpc"] != nil {
      self = .openRPC(json)
    } else if Self.kurentoKeys.contains(where: { json[$0] != nil }) {
      self = .kurentoModule(json)
    } else {
      let others = [
        ("openapi", "OpenAPI"), ("swagger", "Swagger"), ("asyncapi", "AsyncAPI"), ("$schema", "JSON Schema"),
      ]
      self = .unknown(resembles: others.first { json[$0.0] != nil }?.1)
    }
  }

  /// Nil if nothing is known of it.
  package var name: String? {
    switch self {
    case .native: "peerd's IDL"
    case .openRPC: "OpenRPC"
    case .kurentoModule: "a Kurento module descriptor"
    case .xml: "XML"
    case .unknown(let name): name
    }
  }
}

extension Catalog {
  /// A catalog of one file in another project's format.
  init(importing methods: [Method], types: [String: TypeDeclaration], summary: String?, from path: String) {
    let fileName = String(path.split(separator: "/").last ?? "")
    var interface = Interface(name: String(fileName.prefix { $0 != "." }), fileName: fileName, description: summary)
    interface.methods = methods
    interface.typeNames = types.keys.sorted()
    self.init()
    interfaces = [interface]
    self.types = types
  }
}

extension [String: TypeDeclaration] {
  /// Declares a struct that is written in place, under a name that is free.
  mutating func addStruct(of fields: [Field], near name: String) -> ValueType {
    let name = name.unique { self[$0] != nil }
    self[name] = TypeDeclaration(name: name, fields: fields, isInPlace: true)
    return .named(name)
  }
}

extension Method {
  init(name: String, kind: Kind, description: String?, params: ValueType, result: ValueType?) {
    self.init(
      name: name, kind: kind, description: description, sections: [Section(name: "params", role: .body, type: params)],
      response: result)
  }
}

extension String {
  /// On one line. Nil if it is empty.
  var asProse: String? {
    let words = split(whereSeparator: \.isWhitespace)
    return words.isEmpty ? nil : words.joined(separator: " ")
  }
}
