import Basics
import Glibc

/// What belongs to one run of a module, or to the prompt. No module sees another's.
struct Scope {
  var depth = 0
  var variables = Variables()
  var hasCalled = false
  /// Run last to first.
  var cleanUp: [() throws -> Void] = []
}

extension Console {
  private static let deepestModule = 4

  func listModules() {
    screen.table(Module.all().map { ($0.name, $0.summary) })
    let home = Memory.modulesFolder.map { " Your own go in \($0), as NAME\(Module.fileExtension)." } ?? ""
    screen.paragraph("':run NAME' runs one, and 'help NAME' lists its inputs." + home)
  }

  func run(_ module: Module, with given: [Word], typedAs name: Word? = nil) throws {
    guard scope.depth < Self.deepestModule else {
      throw ConsoleError("Modules run each other more than \(Self.deepestModule) deep. Remove the loop.")
    }
    var words = given
    if let editor = asker, module.inputs.contains(where: { $0.isRequired && !given.map(\.name).contains($0.name) }) {
      let title = "\(module.name): \(module.summary)"
      words = try Form(title, for: module.shape, suggesting: given, editor: editor, in: self).words
    }
    let json = try Arguments(words, as: module.shape, variables: scope.variables).json
    if let fault = module.shape.faults(in: json).first {
      throw ConsoleError(
        "\(fault). The module \(module.name.quoted) takes: \(module.inputs.map(\.name).joined(separator: ", ")).")
    }
    var values = json.object ?? [:]
    for input in module.inputs where values[input.name] == nil { values[input.name] = input.defaultValue }

    log.add(.note, "Running \(module.name)")
    try inScope(of: Variables(values: values, optional: Set(module.inputs.map(\.name)))) { try module.body(self) }
    log.add(.success, "\(module.name) passed")
    if let name, scope.depth == 0 { transcript.add([Word(value: ":run"), name] + words) }
  }

  func saveModule(as name: String, summary: String) throws {
    guard let path = Module.path(for: name), !Module.shipped.contains(where: { $0.name == name.lowercased() }) else {
      throw ConsoleError("\(name.quoted) cannot be a module's name here. Give another, or a file such as ./mine.rpc.")
    }
    let lines = try transcript.lines(summary: summary.isEmpty ? "Saved from the console." : summary)
    try LocalFile.write(lines, to: path, flags: O_EXCL)
    log.add(.note, "Saved \(path)")
  }

  private func inScope(of variables: Variables, _ body: () throws -> Void) throws {
    let outer = (scope, session.timeout)
    scope = Scope(depth: scope.depth + 1, variables: variables)
    session.notifications = Recent()
    defer { (scope, session.timeout) = outer }
    var outcome = Result(catching: body)
    terminal.cleaningUp {
      for step in scope.cleanUp.reversed() {
        do { try step() } catch { if case .success = outcome { outcome = .failure(error) } else { report(error) } }
      }
    }
    try outcome.get()
  }
}
