import Basics

extension CatalogReader {
  private static let httpKeys = ["endpoint", "url_params", "request", "response", "description"]

  mutating func readHTTPMethod(_ entry: Node, kind: String, named name: String) throws(IDLError) {
    let verb = kind != "procedure" ? kind.uppercased() : entry["request"] == nil ? "GET" : "POST"
    var method = Method(name: name, kind: .http(verb: verb, endpoint: try Self.readEndpoint(entry["endpoint"])))
    let place = name.upperCamel
    for (key, keyNode, node) in entry.members where key != kind && key != "endpoint" && node.json != .null {
      switch key {
      case "response": method.response = try readResponse(node, place: place, suffix: "Info")
      // To ifacegen this is one more custom section, so it stays one wherever it holds a struct.
      case "description" where node.json.string.map { declared[$0] == nil } == true:
        method.description = try entry.prose()
      default:
        let role: Method.Section.Role = key == "request" ? .body : key == "url_params" ? .query : .custom
        if role == .custom, key != "description" { try checkCustomSection(key, at: keyNode, holding: node) }
        let type = try readType(node, place: place + key.upperCamel)
        if role == .query { queries.append((type, node)) }
        method.sections.append(.init(name: key, role: role, type: type))
      }
    }
    interface.methods.append(method)
  }

  mutating func readRPCMethod(_ entry: Node, kind: String, named name: String, at node: Node) throws(IDLError) {
    try entry.refuseKeys(outside: [kind, "params", kind == "rpc" ? "result" : "from", "description"])
    var method = Method(name: name, kind: kind == "rpc" ? .request : .serverNotification)
    if let sender = entry["from"], sender.json != "server" {
      guard sender.json == "client" else { throw sender.mismatch("\"server\" or \"client\"") }
      method.kind = .clientNotification
    }
    let isFromServer = method.kind == .serverNotification
    for earlier in interface.methods where earlier.name == name {
      if case .http = earlier.kind { continue }
      guard isFromServer != (earlier.kind == .serverNotification) else {
        throw node.error("\(name.quoted) is described twice, and JSON-RPC could not tell the two apart. Remove one.")
      }
    }
    method.description = try entry.prose()
    let place = interface.name.upperCamel + name.upperCamel
    if let params = entry["params"] {
      let type = try readType(params, place: place + (isFromServer ? "Event" : "Params"))
      if case .scalar(let scalar) = type, scalar != .raw {
        throw params.mismatch("a struct, an array or \"raw\", since JSON-RPC takes no other params")
      }
      method.sections = [.init(name: "params", role: .body, type: type)]
    }
    if let result = entry["result"] { method.response = try readResponse(result, place: place, suffix: "Result") }
    interface.methods.append(method)
  }

  /// The names are ifacegen's: `UserListItem` in an array, and `UserAddress` for a lone field `address`.
  private mutating func readResponse(_ node: Node, place: String, suffix: String) throws(IDLError) -> ValueType {
    try readType(
      node, place: place + (node.json.array == nil ? suffix : "List"), owner: node.members.count == 1 ? place : nil)
  }

  /// Any unknown key is a custom section, so a misspelled one would pass in silence.
  private mutating func checkCustomSection(_ name: String, at key: Node, holding node: Node) throws(IDLError) {
    try refuseMisspelling(name, of: Self.httpKeys, at: key)
    let jsonRPCKeys = ["params": "url_params", "result": "response"]
    let meant = jsonRPCKeys[name] ?? name.nearest(in: Self.httpKeys)
    if let text = node.json.string, declared[text] == nil, ValueType.Scalar(rawValue: text) == nil {
      let fix = meant.map { "Did you mean \($0.quoted)?" } ?? "Give it a type, or put a remark in \"description\"."
      throw key.error("\(name.quoted) reads as a custom section, and \(text.quoted) is not a type. \(fix)")
    }
    if let meant { warn(at: key, "\(name.quoted) is taken as a custom section. Did you mean \(meant.quoted)?") }
  }

  private static func readEndpoint(_ node: Node?) throws(IDLError) -> [Method.EndpointPart] {
    guard let node else { return [] }
    guard var rest = node.json.string?.trimmed[...], !rest.prefix(while: { $0 != "?" }).contains("://") else {
      throw node.mismatch("a path below the service's URL, such as \"users/${name}\"")
    }
    var parts: [Method.EndpointPart] = []
    while let opening = rest.firstRange(of: "${") {
      let name = rest[opening.upperBound...].prefix { $0 != "}" }
      guard name.endIndex < rest.endIndex, !name.trimmed.isEmpty, !name.contains(where: "{/".contains) else {
        throw node.error("A parameter in this endpoint is empty or is not closed. Write it like ${name}.")
      }
      parts += [.text(String(rest[..<opening.lowerBound])), .parameter(name.trimmed)]
      rest = rest[name.endIndex...].dropFirst()
    }
    return (parts + [.text(String(rest))]).filter { $0 != .text("") }
  }
}
