import Basics

/// An interface's reference page, in Markdown and under the names on the wire.
struct Reference {
  let catalog: Catalog
  let interface: Interface

  var text: String {
    var blocks = ["<!-- \(Generator.mark). Change the description, and generate again. -->"]
    blocks += ["# " + Self.plain(interface.name)] + paragraph(interface.description)
    if let opening = interface.opening { blocks.append("A client opens with \(Self.code(opening)).") }
    if !interface.imports.isEmpty {
      let links = interface.imports.map { "[\(Self.plain($0))](\(percentEncoded($0)).md)" }
      blocks.append("It imports " + links.joined(separator: ", ") + ".")
    }
    let direct = interface.methods.flatMap { $0.sections.map(\.type) + [$0.response].compactMap { $0 } }
    let types = interface.typeNames.compactMap { catalog.types[$0] }
      .filter { !$0.isInPlace || !direct.contains(.named($0.name)) }
    let chapters = [
      ("Methods", interface.methods.filter { $0.kind != .serverNotification }.flatMap(describe)),
      ("Notifications", interface.methods.filter { $0.kind == .serverNotification }.flatMap(describe)),
      ("Types", types.flatMap(describe)),
    ]
    for (title, content) in chapters where !content.isEmpty { blocks += ["## " + title] + content }
    return blocks.joined(separator: "\n\n") + "\n"
  }

  private func describe(_ method: Method) -> [String] {
    var blocks = ["### " + Self.plain(method.name)]
    var reply = "Result"
    if case .http(let verb, let endpoint) = method.kind {
      let path = endpoint.map { part in
        switch part {
        case .text(let text): text
        case .parameter(let name): "${\(name)}"
        }
      }
      blocks.append(Self.code("\(verb) \(path.joined())".trimmed))
      reply = "Response"
    }
    if method.kind == .clientNotification { blocks.append("A notification from the client, which gets no reply.") }
    blocks += paragraph(method.description)
    for section in method.sections {
      let title = ["params": "Parameter", "url_params": "URL parameter", "request": "Request"][section.name]
      blocks.append(describe(section.type, titled: title ?? Self.code(section.name)))
    }
    return blocks + (method.response.map { [describe($0, titled: reply)] } ?? [])
  }

  private func describe(_ type: ValueType, titled title: String) -> String {
    guard let declaration = catalog.declaration(of: type), declaration.isInPlace else {
      return "\(title == "Parameter" ? "Parameters" : title): \(name(of: type))."
    }
    return table(declaration.fields ?? [], titled: title)
  }

  private func describe(_ type: TypeDeclaration) -> [String] {
    let head = ["### " + Self.plain(type.name)] + paragraph(type.description)
    guard let cases = type.cases else {
      return head + (type.base.map { ["Extends \(name(of: .named($0)))."] } ?? [])
        + [table(type.fields ?? [], titled: "Field")]
    }
    let rows = cases.map { [Self.code($0.value.description), Self.plain($0.name), Self.plain($0.description ?? "")] }
    return head + [Self.table(["Value", "Name", "Meaning"], rows)]
  }

  private func table(_ fields: [Field], titled title: String) -> String {
    guard !fields.isEmpty else { return "An object with no fields." }
    let rows = fields.map { field in
      [
        Self.code(field.name), name(of: field.type),
        field.isRequired ? "Required" : field.defaultValue.map { Self.code($0.description) } ?? "",
        Self.plain(field.description ?? ""),
      ]
    }
    return Self.table([title, "Type", "Default", "Meaning"], rows)
  }

  private func name(of type: ValueType) -> String {
    switch type {
    case .scalar(let scalar): return scalar.rawValue
    case .array(let element): return "array of " + name(of: element)
    case .map(let element): return "map of " + name(of: element)
    case .named(let name):
      let home = catalog.interfaces.first { $0.name != interface.name && $0.typeNames.contains(name) }
      let anchor = name.lowercased().filter { $0.isLetter || $0.isNumber || "_- ".contains($0) }.replacing(
        " ", with: "-")
      return "[\(Self.plain(name))](\(home.map { percentEncoded($0.name) + ".md" } ?? "")#\(anchor))"
    }
  }

  private func paragraph(_ text: String?) -> [String] { text.map { [Self.plain($0)] } ?? [] }

  private static func table(_ titles: [String], _ rows: [[String]]) -> String {
    let lines = ([titles] + rows).map {
      "| " + $0.map { $0.replacing("|", with: "\\|") }.joined(separator: " | ") + " |"
    }
    return ([lines[0], "|" + String(repeating: "---|", count: titles.count)] + lines.dropFirst()).joined(
      separator: "\n")
  }

  /// One line that is never markup, but for the spans of code that it has.
  private static func plain(_ text: String) -> String {
    let line = text.split(whereSeparator: \.isWhitespace).joined(separator: " ").printable
    let pieces = line.split(separator: "`", omittingEmptySubsequences: false)
    let hasSpans = pieces.count % 2 == 1 && !line.contains("``")
    return pieces.enumerated().map { index, piece in
      hasSpans && index % 2 == 1
        ? String(piece) : piece.map { "\\<>[]*_#&".contains($0) ? "\\\($0)" : "\($0)" }.joined()
    }.joined(separator: hasSpans ? "`" : "\\`")
  }

  private static func code(_ text: String) -> String {
    let maxRun = text.split { $0 != "`" }.map(\.count).max() ?? 0
    let fence = String(repeating: "`", count: maxRun + 1)
    let space = maxRun > 0 || text.isEmpty ? " " : ""
    return fence + space + text.printable + space + fence
  }
}
