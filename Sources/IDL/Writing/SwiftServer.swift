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
          code.branch("case " + method.name.swiftLiteral) { writeDispatch(method, named: name, to: &$0) }
        }
        code.branch("default") { code in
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
    code.gap()
    code.comment("What a server of \(interface.name) sends unasked.")
    code.block("\(access)enum \(names(of: interface).notification): Sendable, Equatable") { code in
      for (name, method) in cases {
        code.comment(method.description)
        code.line("case \(name)" + (method.body.map { "(\(swiftType($0)))" } ?? ""))
      }
      code.gap()
      code.comment("Nil for a method that the description does not have.")
      code.block("\(access)init?(method: String, params: JSONValue?) throws(DispatchError)") { code in
        code.line("switch method {")
        for (name, method) in cases {
          code.branch("case " + method.name.swiftLiteral) { code in
            writeParams(of: method, to: &code)
            code.line("self = .\(name)" + (method.body == nil ? "" : "(params)"))
          }
        }
        code.branch("default") { $0.line("return nil") }
        code.line("}")
      }
      code.gap()
      code.block("\(access)var method: String") { code in
        code.line("switch self {")
        for (name, method) in cases { code.branch("case .\(name)") { $0.line(method.name.swiftLiteral) } }
        code.line("}")
      }
      code.gap()
      code.block("\(access)var params: JSONValue") { code in
        code.line("switch self {")
        for (name, method) in cases {
          code.branch("case .\(name)" + (method.body == nil ? "" : "(let params)")) {
            $0.line(method.body.map { fullWireType($0) + ".encode(params)" } ?? "[:]")
          }
        }
        code.line("}")
      }
    }
  }

  private func writeParams(of method: Method, to code: inout Code) {
    if let type = method.body { code.assign("let params", "try \(fullWireType(type)).decodeParams", ["params"]) }
  }

  private func writeDispatch(_ method: Method, named name: SwiftName, to code: inout Code) {
    writeParams(of: method, to: &code)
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
