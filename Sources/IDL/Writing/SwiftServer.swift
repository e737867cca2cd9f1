import Basics

extension Generator {
  func writeServer(for interface: Interface, to code: inout Code) {
    var scope = MemberNames(reserving: ["dispatch"])
    let methods = interface.methods.filter { $0.kind == .request || $0.kind == .clientNotification }
      .map { (name: scope.claim($0.name), method: $0) }
    guard !methods.isEmpty else { return }
    let server = names(of: interface).server
    code.gap()
    code.comment("What a JSON-RPC server of \(interface.name) implements.")
    code.block("\(access)protocol \(server): Sendable") { code in
      for (name, method) in methods {
        code.comment(method.description)
        code.signature(
          "func \(name)", method.body.map { ["_ params: " + swiftType($0)] } ?? [], effects(of: method))
      }
    }
    code.gap()
    code.block("extension \(server)") { code in
      code.comment("Runs the method, and returns its result or null. A call that does not fit throws `DispatchError`.")
      code.signature(
        "\(access)\(Self.function) dispatch", ["_ method: String", "params: JSONValue?"], " async throws -> JSONValue {"
      )
      code.body { code in
        code.line("switch method {")
        for (name, method) in methods {
          code.line("case \(method.name.swiftLiteral):")
          code.indented { writeDispatch(method, named: name, to: &$0) }
        }
        code.line("default:")
        code.indented { code in
          code.list("let known = ", methods.map(\.method.name.swiftLiteral), brackets: ("[", "]"))
          code.line("throw DispatchError.unknownMethod(method, known: known)")
        }
        code.line("}")
      }
    }
  }

  func writeNotifications(for interface: Interface, to code: inout Code) {
    var scope = MemberNames(reserving: ["method", "params"])
    let cases = interface.methods.filter { $0.kind == .serverNotification }.map { (scope.claim($0.name), $0) }
    guard !cases.isEmpty else { return }
    func writeSwitch(on subject: String, to code: inout Code, _ branch: (SwiftName, Method) -> (String, String)) {
      code.line("switch \(subject) {")
      for (pattern, statement) in cases.map(branch) {
        code.line("case \(pattern):")
        code.line("  " + statement)
      }
      if subject != "self" { for line in ["default:", "  return nil"] { code.line(line) } }
      code.line("}")
    }

    code.gap()
    code.comment("What a server of \(interface.name) sends unasked.")
    code.block("\(access)enum \(names(of: interface).notification): Sendable, Equatable") { code in
      for (name, method) in cases {
        code.comment(method.description)
        code.line("case \(name)" + (method.body.map { "(\(swiftType($0)))" } ?? ""))
      }
      code.gap()
      code.comment("Nil for a method that the description does not have.")
      code.block("\(access)init?(method: String, params: JSONValue?) throws(DispatchError)") {
        writeSwitch(on: "method", to: &$0) { name, method in
          let payload = method.body.map { "(try \(fullWireType($0)).decodeParams(params))" }
          return (method.name.swiftLiteral, "self = .\(name)\(payload ?? "")")
        }
      }
      code.gap()
      code.block("\(access)var method: String") {
        writeSwitch(on: "self", to: &$0) { (".\($0)", $1.name.swiftLiteral) }
      }
      code.gap()
      code.block("\(access)var params: JSONValue") {
        writeSwitch(on: "self", to: &$0) { name, method in
          method.body.map { (".\(name)(let params)", fullWireType($0) + ".encode(params)") } ?? (".\(name)", "[:]")
        }
      }
    }
  }

  private func writeDispatch(_ method: Method, named name: SwiftName, to code: inout Code) {
    if let params = method.body { code.list("let params = try \(fullWireType(params)).decodeParams", ["params"]) }
    let call = "try await self.\(name)(\(method.body == nil ? "" : "params"))"
    guard let response = method.response else {
      code.line(call)
      return code.line("return .null")
    }
    code.line("let result = " + call)
    if let field = catalog.returnedField(of: method) {
      code.list("return \(swiftType(response))", [properties([field])[0].name.label + ": result"], ".encoded()")
    } else {
      code.list("return \(fullWireType(response)).encode", ["result"])
    }
  }
}
