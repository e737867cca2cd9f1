import Basics

/// One of the console's own commands.
struct ConsoleCommand: Sendable {
  /// What Tab offers after it.
  enum Operand { case line, topic, notification, module, file }

  let usage: String
  let help: String
  var arity = 0...Int.max
  var operand: Operand?
  var isForModules = false
  /// Whether `:save` writes it down. Calls are written down where they are sent.
  var isSaved = false
  let run: @Sendable (Console, [Word]) throws -> Void

  var name: String { String(usage.prefix { $0 != " " }) }

  static let all = everyday + forModules

  static func named(_ name: String) -> ConsoleCommand? {
    let meant = ["help": ":help", ":exit": ":quit", ":q": ":quit"][name] ?? name
    return all.first { $0.name == meant }
  }

  /// The command that a line starts with, if the line has the right number of words for it.
  static func matching(_ words: [Word]) throws(ConsoleError) -> ConsoleCommand {
    let name = words.first?.description ?? ""
    guard let command = named(name) else {
      let fix = hint(for: name, among: all.map(\.name), otherwise: "'help' lists them.")
      throw ConsoleError("There is no command \(name.quoted). \(fix)")
    }
    guard command.arity.contains(words.count - 1) else {
      throw ConsoleError("\(name.quoted) has too few or too many words. Write it as: \(command.usage)")
    }
    return command
  }

  private static let everyday: [ConsoleCommand] = [
    .init(usage: ":methods [WORD]", help: "List the methods, or search them") { try $0.manual.search($1.line) },
    .init(
      usage: ":form METHOD", help: "Ask for every argument, the optional ones too", arity: 1...Int.max, operand: .line
    ) { try $0.compose($1) },
    .init(
      usage: ":force [METHOD …]", help: "Send without checking. Alone, send what was just refused", operand: .line
    ) { try $0.force($1) },
    .init(usage: ":show [N]", help: "Open entry N of the log, or the last message, as JSON", arity: 0...1) {
      try $0.log.open($1.first.map { Int($0.value.trimmingPrefix("#")) ?? 0 })
    },
    .init(usage: ":log [WORD]", help: "List the log again, or search it") { $0.log.list(matching: $1.line) },
    .init(usage: ":modules", help: "List the modules, which are scenarios of several calls", arity: 0...0) {
      console, _ in console.listModules()
    },
    .init(
      usage: ":run MODULE [name=value …]", help: "Run a module, by its name or its file", arity: 1...Int.max,
      operand: .module
    ) { try $0.run(Module.named($1[0].literal), with: Array($1.dropFirst()), typedAs: $1[0]) },
    .init(
      usage: ":save NAME [DESCRIPTION]", help: "Save what was sent as a module, by a name or to a file",
      arity: 1...Int.max, operand: .file
    ) { try $0.saveModule(as: $1[0].literal, summary: $1.dropFirst().map(\.literal).joined(separator: " ")) },
    .init(usage: ":connect [URL] [name=value …]", help: "Connect again, or to another server") { try $0.reconnect($1) },
    .init(
      usage: ":spec [NAME|FILE|URL]", help: "Read the description again, or another one", arity: 0...1, operand: .file
    ) { console, words in
      try console.loadDescription(words.first?.literal ?? console.options.spec)
      console.log.add(.note, "Methods described: \(console.description.methods.count)")

    },
    .init(
      usage: ":timeout SECONDS", help: "How long to wait for a reply or a notification", arity: 1...1, isSaved: true
    ) { $0.session.timeout = try $0.seconds($1[0]) },
    .init(usage: ":help [TOPIC]", help: "The same as help", arity: 0...2, operand: .topic) { console, words in
      guard let topic = words.first else { return console.manual.overview() }
      try console.manual.explain(topic.literal, parameter: words.dropFirst().first?.literal)
    },
    .init(usage: ":quit", help: "Leave", arity: 0...0) { _, _ in throw Stop.ended },
  ]

  private static let forModules: [ConsoleCommand] = [
    step(":set NAME VALUE", "Keep a value as $NAME, such as: :set job $result.id", 2...2) {
      try $0.set($1[0], to: $1[1])
    },
    step(
      ":wait NOTIFICATION [name=value …]", "Wait for a notification with these values, and keep it as $event",
      1...Int.max, .notification
    ) { try $0.wait(for: $1[0].literal, having: $1.dropFirst()) },
    step(":expect A ==|!=|<|<=|>|>=|contains B", "Fail unless it holds, such as: :expect $error.code == 104", 3...3) {
      try $0.expect($1[0], $1[1].description, $1[2])
    },
    step(":fails METHOD …", "Send a request that must fail, and keep its $error", 1...Int.max, .line, isSaved: false) {
      if $1[0].value == ":force" {
        try $0.force(Array($1.dropFirst()), expectsError: true)
      } else {
        try $0.call($1, expectsError: true)
      }
    },
    step(":sleep SECONDS", "Let time pass", 1...1) { try $0.terminal.pause(for: $0.seconds($1[0])) },
    step(":echo TEXT", "Put a note in the log", 0...Int.max) { try $0.echo($1) },
    step(":finally LINE", "Run this line when the module ends, however it ends", 1...Int.max, .line) {
      try $0.postpone($1)
    },
    step(
      ":input NAME [required=true] [type=T] [default=V] [help=TEXT]",
      "In a module's file, declare a value that it takes",
      1...5
    ) { _, _ in throw ConsoleError("':input' belongs in a module's file. Here, use ':set NAME VALUE'.") },
  ]

  private static func step(
    _ usage: String, _ help: String, _ arity: ClosedRange<Int>, _ operand: Operand? = nil, isSaved: Bool = true,
    run: @escaping @Sendable (Console, [Word]) throws -> Void
  ) -> ConsoleCommand {
    .init(usage: usage, help: help, arity: arity, operand: operand, isForModules: true, isSaved: isSaved, run: run)
  }
}
