import Basics

extension Generator {
  /// Calls stay on the caller's actor, so that they go out in the order in which they are made.
  static let function = "nonisolated(nonsending) func"

  func writeClient(for interface: Interface, to code: inout Code) {
    let methods = interface.methods.filter { $0.kind != .serverNotification }
    guard !methods.isEmpty else { return }
    var scope = MemberNames(reserving: ["transport"])
    code.gap()
    code.comment(interface.description)
    code.block("\(access)struct \(names(of: interface).client): Sendable") { code in
      code.line("\(access)let transport: any CallTransport")
      if !access.isEmpty {  // Else Swift writes it.
        code.gap()
        code.block("\(access)init(transport: any CallTransport)") { $0.line("self.transport = transport") }
      }
      for method in methods {
        let verb = if case .http(let verb, _) = method.kind { verb } else { "" }
        code.gap()
        writeCall(method, named: scope.claim(method.name, qualifier: verb), to: &code)
      }
    }
  }

  /// What follows a method's parameters.
  func effects(of method: Method) -> String {
    let returned = catalog.returnedField(of: method).map(swiftType(of:)) ?? method.response.map(swiftType)
    return " async throws" + (returned.map { " -> " + $0 } ?? "")
  }

  private func writeCall(_ method: Method, named name: SwiftName, to code: inout Code) {
    var scope = MemberNames()
    let inPath: [Property] = method.pathParameters.map {
      (scope.claim($0), Field(name: $0, type: .scalar(.string), isRequired: true))
    }
    // A struct that is written in place gives an argument for each field. Any other type is one argument.
    let sections = method.sections.map { section -> (Method.Section, spread: [Field]?, arguments: [Property]) in
      let spread = catalog.declaration(of: section.type).flatMap { $0.isInPlace ? $0.fields : nil }
      let fields = spread ?? [Field(name: section.name, type: section.type, isRequired: true)]
      return (section, spread, fields.map { (scope.claim($0.name, qualifier: section.name), $0) })
    }
    let arguments = inPath + sections.flatMap(\.arguments)
    let call = scope.claim("call")

    code.comment(method.description)
    for (name, field) in arguments {
      code.comment(field.description.map { "- Parameter \(name.label): \($0)" }, hanging: "  ")
    }
    code.signature("\(access)\(Self.function) \(name)", arguments.map(parameter), effects(of: method) + " {")
    code.body { code in
      code.list(
        "\(sections.isEmpty ? "let" : "var") \(call) = RemoteCall",
        [method.name.swiftLiteral, kind(of: method, inPath: inPath)])
      for (section, spread, arguments) in sections {
        let target =
          switch section.role {
          case .body: "\(call).body"
          case .query: "\(call).query"
          case .custom: "\(call).sections[\(section.name.swiftLiteral)]"
          }
        if let spread {
          let labelled = zip(properties(spread), arguments).map { "\($0.name.label): \($1.name)" }
          code.assign(target, swiftType(section.type), labelled, ".encoded()")
        } else {
          code.assign(target, fullWireType(section.type) + ".encode", arguments.map(\.name.description))
        }
      }
      guard let response = method.response else { return code.line("try await \(call).send(over: self.transport)") }
      let field = catalog.returnedField(of: method).map { "." + properties([$0])[0].name.description }
      code.list(
        "return try await \(call).send", ["over: self.transport", "reading: " + fullWireType(response)], field ?? "")
    }
  }

  private func kind(of method: Method, inPath: [Property]) -> String {
    guard case .http(let verb, let endpoint) = method.kind else {
      return method.kind == .request ? ".request" : ".notification"
    }
    let path = endpoint.map { part in
      switch part {
      case .text(let text): text.swiftEscaped
      case .parameter(let name): "\\(\(inPath.first { $0.field.name == name }?.name.description ?? name))"
      }
    }
    return ".http(verb: \"\(verb)\", path: \"\(path.joined())\")"
  }
}
