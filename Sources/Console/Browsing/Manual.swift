import Basics
import IDL

/// The console's help, made from the description.
struct Manual {
  let description: Description
  let screen: Screen

  func overview() {
    screen.paragraph("Type a method and its arguments to send it. Tab completes, and Ctrl-C cancels.")
    screen.table([
      ("METHOD name=value …", "Send a request. Put quotes around a value that has spaces"),
      ("METHOD", "If it needs arguments, ask for them one by one"),
      ("name=  name:=JSON  a.0.b=1", "Send an argument empty; as exact JSON; inside a struct or an array"),
      ("help METHOD [PARAMETER]", "Explain a method, a parameter, a module or a command"),
    ])
    screen.line()
    screen.paragraph("Methods: " + (description.methods.isEmpty ? "none are described." : names(description.methods)))
    screen.line()
    screen.table(ConsoleCommand.all.filter { !$0.isForModules }.map { ($0.usage, $0.help) })
    screen.line()
    let rest = ConsoleCommand.all.filter(\.isForModules).map(\.name).joined(separator: " ")
    screen.paragraph("For writing modules: \(rest)")
  }

  /// Lists those whose name, description or parameters have the word.
  func search(_ word: String) throws(ConsoleError) {
    func matching(_ all: [Method]) -> [Method] {
      all.filter { method in
        let fields = (description.parameters(of: method).fields ?? []).flatMap { [$0.name, $0.description ?? ""] }
        let texts = [method.name, method.description ?? ""] + fields
        return word.isEmpty || texts.contains { $0.lowercased().contains(word.lowercased()) }
      }
    }
    let groups = [("Methods", description.methods), ("Notifications from the server", description.notifications)]
      .map { ($0, matching($1)) }.filter { !$1.isEmpty }
    guard !groups.isEmpty else {
      throw ConsoleError("No method matches. ':methods' lists them all, and ':spec FILE' loads another description.")
    }
    if word.isEmpty, let summary = description.summary { screen.paragraph(summary) }
    for (title, methods) in groups {
      screen.line(title)
      screen.table(methods.map { ($0.name, $0.description ?? "") })
    }
  }

  func explain(_ topic: String, parameter: String?) throws(ConsoleError) {
    let all = description.methods + description.notifications
    let methods = all.filter { $0.name == topic }
    if let parameter, let method = methods.first {
      return try explain(parameter, of: description.parameters(of: method))
    }
    for method in methods { explain(method) }
    guard methods.isEmpty else { return }
    if let module = Module.all().first(where: { $0.name == topic }) {
      if let parameter { return try explain(parameter, of: module.shape) }
      return explain(":run " + module.name, module.summary, module.shape)
    }
    guard let command = ConsoleCommand.named(topic) ?? ConsoleCommand.named(":" + topic) else {
      let known = all.map(\.name) + ConsoleCommand.all.map(\.name)
      let fix = hint(for: topic, among: known, otherwise: "':methods WORD' searches.")
      throw ConsoleError("There is no help on \(topic.quoted). \(fix)")
    }
    screen.table([(command.usage, command.help)])
  }

  private func names(_ methods: [Method]) -> String { methods.map(\.name).joined(separator: ", ") }

  private func explain(_ method: Method) {
    let title = method.kind == .serverNotification ? "The server's notification \(method.name):" : method.name
    explain(title, method.description, description.parameters(of: method))
    if let field = Upload.field(of: description.parameters(of: method)) {
      screen.paragraph("'\(method.name) \(field)=FILE' sends a file of any size, and fills in the rest.")
    }
    guard let result = method.response.map({ Shape($0, in: description.catalog) }) else { return }
    screen.line(result.fields == nil ? "It returns \(result.name)." : "It returns:")
    listFields(of: result, marksRequired: false)
  }

  private func explain(_ title: String, _ summary: String?, _ shape: Shape) {
    let required = shape.fields?.filter(\.isRequired).map { $0.name + "=…" } ?? [shape.name]
    screen.line(([title] + required).joined(separator: " "), .bold)
    if let summary { screen.paragraph(summary) }
    listFields(of: shape, marksRequired: true)
  }

  private func explain(_ path: String, of root: Shape) throws(ConsoleError) {
    var shape = root
    var found = Field?.none
    for step in root.resolve(path).steps where Int(step) == nil {
      while let inner = shape.element ?? shape.mapped { shape = inner }
      guard let field = shape.fields?.first(where: { $0.name == step }) else {
        let fix = hint(for: step, among: shape.fields?.map(\.name) ?? [], otherwise: "Leave it out to list them.")
        throw ConsoleError("There is no parameter \(path.quoted). \(fix)")
      }
      shape = shape.child(step)
      found = field
    }
    screen.line("\(path) (\(shape.name), \(found?.isRequired == true ? "required" : "optional"))", .bold)
    screen.paragraph(found?.help(shape) ?? "")
    while let inner = shape.element ?? shape.mapped { shape = inner }
    listFields(of: shape, marksRequired: true)
    screen.table(
      (shape.cases ?? []).compactMap { each in each.description.map { (each.value.string ?? each.name, $0) } })
  }

  private func listFields(of shape: Shape, marksRequired: Bool) {
    screen.table(
      (marksRequired ? shape.fieldsByImportance : shape.fields ?? []).map { field in
        let child = shape.child(field.name)
        return ("\(field.name)\(marksRequired && field.isRequired ? "*" : "") (\(child.name))", field.help(child))
      })
  }
}

extension Field {
  func help(_ shape: Shape) -> String {
    let values = (shape.element ?? shape).cases == nil ? nil : "One of: \(shape.choices.joined(separator: ", "))."
    return [description, values, limits.summary, defaultValue.map { "Default: \($0)." }].compactMap { $0 }.joined(
      separator: " ")
  }
}
